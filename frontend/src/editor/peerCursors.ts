// Other people's cursors and selections in a cell.
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, WidgetType } from "@codemirror/view";

export interface PeerCursor {
  name: string;
  colour: string;
  anchor: number;
  head: number;
}

/** Moves a peer's cursor, or with none, takes it out of the cell. */
export const movePeer = StateEffect.define<{ peer: string; cursor?: PeerCursor }>();

class Caret extends WidgetType {
  constructor(private readonly cursor: PeerCursor) {
    super();
  }

  override eq(other: Caret): boolean {
    return other.cursor.name === this.cursor.name;
  }

  toDOM(): HTMLElement {
    const caret = document.createElement("span");
    caret.className = "peer-caret";
    caret.dataset.name = this.cursor.name;
    caret.style.setProperty("--peer", this.cursor.colour);
    return caret;
  }
}

function decorate(cursors: ReadonlyMap<string, PeerCursor>) {
  const ranges = [...cursors.values()].flatMap((cursor) => {
    const { anchor, head, colour } = cursor;
    const caret = Decoration.widget({ widget: new Caret(cursor), side: 1 }).range(head);
    if (anchor === head) return [caret];
    const selection = Decoration.mark({ attributes: { style: `background: ${colour}33` } });
    return [caret, selection.range(Math.min(anchor, head), Math.max(anchor, head))];
  });
  return Decoration.set(ranges, true);
}

export const peerCursors = StateField.define<ReadonlyMap<string, PeerCursor>>({
  create: () => new Map(),
  update(before, transaction) {
    const moves = transaction.effects.filter((effect) => effect.is(movePeer));
    if (moves.length === 0 && (before.size === 0 || !transaction.docChanged)) return before;
    const placed = (cursor: PeerCursor, place: (at: number) => number) => ({
      ...cursor,
      anchor: place(cursor.anchor),
      head: place(cursor.head),
    });
    const after = new Map(
      [...before].map(([peer, cursor]) => [peer, placed(cursor, (at) => transaction.changes.mapPos(at, 1))]),
    );
    for (const { value } of moves) {
      if (value.cursor)
        after.set(
          value.peer,
          placed(value.cursor, (at) => Math.max(0, Math.min(at, transaction.newDoc.length))),
        );
      else after.delete(value.peer);
    }
    return after;
  },
  provide: (field) => EditorView.decorations.from(field, decorate),
});
