// Keeps an open notebook in step with the server: it applies the socket's events, sends edits, and catches up after
// a reconnect. What people do to the notebook is in CellActions and pipeline/commands.
import { createStore } from "zustand";
import { call, hasCode, offline } from "../api/client";
import type { Cell, Edits, InsertCell, NotebookState, Peer } from "../api/contract";
import { refresh } from "../api/queries";
import { allows } from "../api/roles";
import { NotebookSocket, type EventHandlers } from "../api/socket";
import { CellText } from "../editor/CellText";
import { movePeer } from "../editor/peerCursors";
import { colourOf } from "../ui/Avatar";
import { messageOf } from "../ui/format";
import { isOver } from "../ui/Status";
import { toast } from "../ui/toast";
import { hasPython, initialView, placeAfter, withOutputs, withProgress, withRun, type NotebookView } from "./state";

const settleMs = 900;

function newCellId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export class Session {
  readonly store = createStore<NotebookView>(() => initialView);
  readonly socket: NotebookSocket;
  readonly set = this.store.setState;
  private readonly texts = new Map<string, CellText>();
  /** Cells that are shown already, and that the server has not confirmed. */
  private readonly inserting = new Map<string, InsertCell>();
  private readonly peerCells = new Map<string, string>();
  /** The cells' code has just been run, so running its Python once more in a dry run is no surprise. */
  private justRun = false;
  private self = "";
  private closed = false;
  private settle?: ReturnType<typeof setTimeout>;
  private checking?: AbortController;

  constructor(
    readonly id: string,
    private readonly user: string,
  ) {
    this.socket = new NotebookSocket(id, {
      events: this.handlers(),
      opened: () => this.hello(),
      dropped: () => this.set({ connection: "offline" }),
      refused: (refusal) => this.set({ connection: "refused", refusal }),
    });
  }

  get view(): NotebookView {
    return this.store.getState();
  }

  text(cell: string): CellText {
    return this.texts.get(cell)!;
  }

  close(): void {
    this.closed = true;
    this.checking?.abort();
    this.socket.close();
  }

  /** Resolves once the server has every cell as it is shown. */
  async flush(): Promise<void> {
    if (this.view.connection !== "live") throw offline();
    await Promise.all(this.view.order.map((cell) => this.text(cell).flush()));
  }

  /** Shows a new cell at once, so that typing can begin before the server answers. */
  insert(cell: Omit<InsertCell, "id">): string {
    const id = newCellId();
    this.inserting.set(id, { ...cell, id });
    this.takeCell({ id, language: cell.language, chart: cell.chart, text: cell.text ?? "", version: 0 });
    this.takeOrder(this.view.order);
    if (this.view.connection === "live") this.sendInsert(id);
    return id;
  }

  /** Has the server resolve the pipeline as it stands. The graph arrives as an event. */
  async dryRun() {
    await this.flush();
    this.checking?.abort();
    const { signal } = (this.checking = new AbortController());
    try {
      const graph = await call("dryRun", { notebook: this.id }, signal);
      this.set({ graph, graphError: undefined });
      return graph;
    } catch (error) {
      if (!signal.aborted) this.set({ graphError: messageOf(error) });
      throw error;
    }
  }

  private handlers(): EventHandlers {
    return {
      snapshot: (snapshot) => this.takeSnapshot(snapshot),
      edits: (edits) => this.takeEdits(edits),
      cell: (cell) => this.takeCell(cell),
      order: ({ cells }) => this.takeOrder(cells),
      details: ({ header, settings }) => {
        this.set({ header, settings });
        this.changed();
      },
      role: ({ role }) => this.set({ role }),
      peers: (peers) => this.takePeers(peers),
      cursor: (peer) => this.takeCursor(peer),
      comments: (comments) => this.set({ comments }),
      output: (output) => {
        this.set((view) => ({ outputs: withOutputs(view, [output]) }));
        if (output.state === "COMPLETED")
          this.ran(output.user === this.user && output.items.some((item) => item.preview));
      },
      kernel: (kernel) => this.set({ kernel }),
      graph: (graph) => this.set({ graph, graphError: undefined, unchecked: [] }),
      progress: (progress) => this.set((view) => withProgress(view, progress)),
      run: (run) => {
        this.set((view) => withRun(view, run));
        if (!isOver(run.state)) return;
        void refresh("getQuality", "listUpdates", "listEvents", "listTables", "getTable", "listAlerts");
        this.ran(run.user === this.user && !run.schedule);
      },
    };
  }

  private hello(): void {
    const versions = Object.fromEntries(this.view.order.map((cell) => [cell, this.text(cell).version]));
    const seq = Math.max(0, ...Object.values(this.view.outputs).map((output) => output.seq));
    this.socket.request("hello", { versions, seq }).catch((error: unknown) => {
      if (!hasCode(error, "offline")) this.socket.reconnect();
    });
  }

  private takeSnapshot({ notebook, missed, outputs, comments, peer, peers, kernel, graph, run }: NotebookState): void {
    const { cells, settings, role, ...header } = notebook;
    for (const edits of missed) this.texts.get(edits.cell)?.receive(edits);
    const orphans = this.view.order.filter((id) => !this.inserting.has(id) && !cells.some((cell) => cell.id === id));
    for (const cell of cells) this.takeCell(cell);
    this.takeOrder(cells.map((cell) => cell.id));
    for (const id of orphans) this.rescue(id);
    this.set((view) => ({
      header,
      settings,
      role,
      comments,
      kernel,
      graph: graph ?? view.graph,
      outputs: withOutputs(view, outputs),
      connection: "live",
    }));
    if (run) this.set((view) => withRun(view, run));
    this.self = peer;
    this.takePeers(peers);
    for (const id of this.inserting.keys()) this.sendInsert(id);
    for (const id of this.view.order) this.save(this.text(id));
  }

  private takeEdits(edits: Edits): void {
    if (this.texts.get(edits.cell)?.receive(edits) === false) this.socket.reconnect();
  }

  private takeCell({ text, version, ...info }: Cell): void {
    const known = this.texts.get(info.id);
    if (!known) {
      const created = new CellText({ id: info.id, text, version }, (edits) => this.socket.request("push", edits));
      created.subscribe(() => this.edited(created));
      this.texts.set(info.id, created);
    } else if (known.version !== version) {
      this.rescue(info.id);
      known.reset({ text, version });
    }
    if (this.view.cells[info.id]?.language !== info.language) this.changed();
    this.set((view) => ({ cells: { ...view.cells, [info.id]: info } }));
  }

  /** Keeps typing that can no longer be merged into its cell. It goes into prose, where it declares nothing twice. */
  private rescue(cell: string): void {
    const { unsent, text } = this.text(cell);
    if (!unsent) return;
    const quoted = text.replace(/^/gm, "    ");
    this.insert({
      after: this.view.order.includes(cell) ? cell : undefined,
      language: "markdown",
      text: `Edits that could not be merged:\n\n${quoted}`,
    });
    toast("A cell changed too much while you were away. Your version is in a new cell.", { bad: true });
  }

  private takeOrder(cells: string[]): void {
    let order = cells;
    for (const [id, { after }] of this.inserting) {
      if (!order.includes(id)) order = placeAfter(order, id, after);
    }
    this.set({ order });
    this.changed();
  }

  private sendInsert(id: string): void {
    this.socket.request("insertCell", this.inserting.get(id)!).then(
      () => {
        this.inserting.delete(id);
        this.updateUnsaved();
      },
      (error: unknown) => {
        if (hasCode(error, "offline")) return;
        this.inserting.delete(id);
        this.takeOrder(this.view.order.filter((cell) => cell !== id));
        toast(messageOf(error), { bad: true });
      },
    );
  }

  private takePeers(all: Peer[]): void {
    const peers = all.filter((peer) => peer.id !== this.self);
    for (const id of this.peerCells.keys()) {
      if (!peers.some((peer) => peer.id === id)) this.removeCursor(id);
    }
    for (const peer of peers) this.takeCursor(peer);
    this.set({ peers });
  }

  private takeCursor({ id, user, displayName, cursor }: Peer): void {
    if (id === this.self) return;
    this.removeCursor(id);
    this.peerCells.set(id, cursor.cell);
    const shown = { ...cursor, name: displayName || user, colour: colourOf(user) };
    this.texts.get(cursor.cell)?.dispatch({ effects: movePeer.of({ peer: id, cursor: shown }) });
  }

  private removeCursor(peer: string): void {
    this.texts.get(this.peerCells.get(peer) ?? "")?.dispatch({ effects: movePeer.of({ peer }) });
    this.peerCells.delete(peer);
  }

  private edited(text: CellText): void {
    this.save(text);
    this.justRun = false;
    if (hasPython(this.view) && !this.view.unchecked.includes(text.id))
      this.set(({ unchecked }) => ({ unchecked: [...unchecked, text.id] }));
    this.changed();
  }

  private save(text: CellText): void {
    if (!text.unsent || this.view.connection !== "live") return;
    text.flush().catch((error: unknown) => {
      if (!hasCode(error, "offline") && this.view.order.includes(text.id)) this.set({ saveError: messageOf(error) });
    });
  }

  private updateUnsaved(): void {
    const unsaved = this.inserting.size > 0 || this.view.order.some((cell) => this.text(cell).unsent);
    if (unsaved !== this.view.unsaved) this.set(unsaved ? { unsaved } : { unsaved, saveError: undefined });
  }

  private changed(): void {
    this.updateUnsaved();
    clearTimeout(this.settle);
    this.settle = setTimeout(() => this.settled(), this.view.edition === 0 ? 0 : settleMs);
  }

  private ran(wholePipeline: boolean): void {
    this.justRun ||= wholePipeline;
    this.changed();
  }

  private settled(): void {
    if (this.closed) return;
    const { edition, role, run, kernel } = this.view;
    this.set({ edition: edition + 1 });
    const updating = run !== undefined && !isOver(run.state);
    // A dry run executes Python's top level, which must not happen merely because someone opened the page or typed.
    const safe = !hasPython(this.view) || this.justRun;
    this.justRun = false;
    // A failure is in graphError. A dead kernel stays dead until someone acts, so that its notice can be read.
    if (allows(role, "run") && !updating && safe && kernel.state !== "dead") this.dryRun().catch(() => undefined);
  }
}
