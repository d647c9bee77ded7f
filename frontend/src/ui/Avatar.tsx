const colours = ["#b4361f", "#7447c2", "#1a63c4", "#1b7540", "#a12a74", "#8a5700"];

/** A colour that stays with a person, dark enough for white text. */
export function colourOf(name: string): string {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)!) >>> 0, 0);
  return colours[hash % colours.length]!;
}

export function Avatar({ name, displayName }: { name: string; displayName?: string }) {
  const shown = displayName || name;
  const initials = shown.split(/\s+/, 2).map((word) => [...word][0]);
  return (
    <span className="avatar" role="img" aria-label={shown} title={shown} style={{ background: colourOf(name) }}>
      {initials.join("").toUpperCase()}
    </span>
  );
}
