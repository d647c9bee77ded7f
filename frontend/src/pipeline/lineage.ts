import type { ColumnRef, Dataset } from "../api/contract";

export interface Lineage {
  /** The columns, by dataset or source, that feed the chosen one or are fed by it. It is among them. */
  columns: Map<string, string[]>;
  /** The edges that they pass along, as edgeId gives them. */
  edges: Set<string>;
}

export const edgeId = (from: string, to: string) => JSON.stringify([from, to]);

export function lineageOf(datasets: Dataset[], chosen: ColumnRef): Lineage {
  const links = datasets.flatMap(({ name, columns }) =>
    columns.flatMap((column) =>
      (column.from ?? []).map((from) => ({ from, to: { dataset: name, column: column.name } })),
    ),
  );
  const lineage: Lineage = { columns: new Map([[chosen.dataset, [chosen.column]]]), edges: new Set() };
  // Each direction is followed alone, so that a column's siblings stay out.
  const follow = (at: ColumnRef, near: "from" | "to", far: "from" | "to") => {
    for (const link of links) {
      if (link[near].dataset !== at.dataset || link[near].column !== at.column) continue;
      const { dataset, column } = link[far];
      const known = lineage.columns.get(dataset) ?? [];
      lineage.edges.add(edgeId(link.from.dataset, link.to.dataset));
      if (known.includes(column)) continue;
      lineage.columns.set(dataset, [...known, column]);
      follow(link[far], near, far);
    }
  };
  follow(chosen, "to", "from");
  follow(chosen, "from", "to");
  return lineage;
}
