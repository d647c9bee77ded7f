import dagre from "@dagrejs/dagre";
import type { Dataset } from "../api/contract";

export interface Box {
  id: string;
  /** A box without a dataset is a source: a path, or a table of another pipeline. */
  dataset?: Dataset;
  position: { x: number; y: number };
  width: number;
  height: number;
}

const width = 204;

/** Places datasets in ranks from the top down. Sizes do not depend on state, so nothing moves during an update. */
export function layOut(datasets: Dataset[]): { boxes: Box[]; links: [from: string, to: string][] } {
  const byName = new Map(datasets.map((dataset) => [dataset.name, dataset]));
  const links = datasets.flatMap(({ name, inputs, sources }) =>
    [...new Set([...inputs, ...sources])].map((from): [string, string] => [from, name]),
  );
  const ids = [...new Set([...byName.keys(), ...links.map(([from]) => from)])];
  // Dagre keeps nodes in plain objects, where a name such as "constructor" is taken.
  const keys = new Map(ids.map((id, index) => [id, String(index)]));
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "TB", nodesep: 16, ranksep: 40 });
  for (const [id, key] of keys) graph.setNode(key, { width, height: byName.has(id) ? 78 : 30 });
  for (const [from, to] of links) graph.setEdge(keys.get(from)!, keys.get(to)!, {});
  dagre.layout(graph);
  const boxes = ids.map((id) => {
    const { x, y, height } = graph.node(keys.get(id)!) as { x: number; y: number; height: number };
    return { id, dataset: byName.get(id), position: { x: x - width / 2, y: y - height / 2 }, width, height };
  });
  return { boxes, links };
}
