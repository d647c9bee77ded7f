export function isWithin(folder: string, ancestor: string): boolean {
  return ancestor === "" || folder === ancestor || folder.startsWith(`${ancestor}/`);
}

/** Lists every folder and its ancestors, each before its children, with the number of notebooks below it. */
export function folderTree(folders: string[]) {
  const counts = new Map<string, number>();
  for (const parts of folders.filter(Boolean).map((folder) => folder.split("/"))) {
    parts.forEach((_, depth) => {
      const path = parts.slice(0, depth + 1).join("/");
      counts.set(path, (counts.get(path) ?? 0) + 1);
    });
  }
  // With the separator lowest, "a/b" sorts before "a b".
  const sortKey = (path: string) => path.toLowerCase().replaceAll("/", "\0");
  return [...counts]
    .sort(([a], [b]) => (sortKey(a) < sortKey(b) ? -1 : 1))
    .map(([path, count]) => ({ path, count, name: path.split("/").at(-1)!, depth: path.split("/").length - 1 }));
}
