/** The ATX headings of Markdown, outside its code fences. */
export function headingsOf(markdown: string): { depth: number; text: string }[] {
  const prose = markdown.replace(/^(```|~~~)[\s\S]*?(^\1|(?![\s\S]))/gm, "");
  return [...prose.matchAll(/^(#{1,6})[ \t]+(.+)$/gm)].map(([, marks = "", text = ""]) => ({
    depth: marks.length,
    text: text.replace(/[*`]/g, "").trim(),
  }));
}

/** A few words by which to know a cell: its first line that says anything. */
export function firstLine(text: string): string {
  return /\S.*/.exec(text)?.[0].replace(/^#+ /, "").slice(0, 120) ?? "Empty cell";
}
