// What the page knows of an open notebook, apart from the cells' text.
import type {
  Cell,
  Comment,
  Graph,
  Header,
  KernelStatus,
  Outcome,
  Output,
  Peer,
  Progress,
  Role,
  Run,
  Settings,
} from "../api/contract";

export type PanelName = "graph" | "updates" | "outline" | "parameters" | "data" | "comments";

type CellInfo = Omit<Cell, "text" | "version">;

export interface NotebookView {
  /** It is "refused", for good, when the notebook is gone or not ours to see. */
  connection: "connecting" | "live" | "offline" | "refused";
  refusal?: string;
  /** Why the server will not store the latest edits. */
  saveError?: string;
  unsaved: boolean;
  /** Grows a moment after each burst of changes to the cells. */
  edition: number;

  header?: Header;
  settings: Settings;
  role: Role;
  order: string[];
  cells: Record<string, CellInfo>;
  outputs: Record<string, Output>;
  comments: Comment[];
  /** The other connections. */
  peers: Peer[];
  kernel: KernelStatus;

  graph?: Graph;
  graphError?: string;
  /** Cells edited since the graph was made, in a notebook whose Python keeps it from being made again unasked. */
  unchecked: string[];
  run?: Run;
  /** What the latest run has done to each dataset so far. */
  outcomes: ReadonlyMap<string, Outcome>;

  active?: string;
  /** The Markdown cell whose source is shown. */
  editing?: string;
  panel: PanelName;
  /** The datasets chosen in the graph. */
  selection: string[];
}

export const initialView: NotebookView = {
  connection: "connecting",
  unsaved: false,
  edition: 0,
  settings: { pipeline: "" },
  role: "view",
  order: [],
  cells: {},
  outputs: {},
  comments: [],
  peers: [],
  kernel: { state: "off" },
  unchecked: [],
  outcomes: new Map(),
  panel: "graph",
  selection: [],
};

export function hasPython({ order, cells }: NotebookView): boolean {
  return order.some((cell) => cells[cell]?.language === "python");
}

/** Moves or adds a cell after another, or to the top. */
export function placeAfter(order: string[], cell: string, after?: string): string[] {
  const rest = order.filter((id) => id !== cell);
  const index = after ? rest.indexOf(after) + 1 || rest.length : 0;
  return rest.toSpliced(index, 0, cell);
}

function outcomesOf(run?: Run): Map<string, Outcome> {
  return new Map(run?.summary?.datasets.map((outcome) => [outcome.name, outcome]));
}

export function withRun(view: NotebookView, run: Run): Partial<NotebookView> {
  const outcomes = run.id === view.run?.id && !run.summary ? view.outcomes : outcomesOf(run);
  return { run, outcomes, graph: view.graph ?? run.graph };
}

export function withProgress(view: NotebookView, { dataset, graph }: Progress): Partial<NotebookView> {
  return {
    graph: view.run?.trial ? (view.graph ?? graph) : (graph ?? view.graph),
    outcomes: dataset ? new Map(view.outcomes).set(dataset.name, dataset) : view.outcomes,
  };
}

export function withOutputs(view: NotebookView, arrived: Output[]): Record<string, Output> {
  const outputs = { ...view.outputs };
  for (const output of arrived) {
    if (output.seq >= (outputs[output.cell]?.seq ?? 0)) outputs[output.cell] = output;
  }
  return outputs;
}
