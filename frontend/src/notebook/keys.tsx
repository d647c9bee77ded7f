// Jupyter's keys for a selected cell, and the dialog that lists them.
import type { KeyboardEvent } from "react";
import { Dialog, openDialog } from "../ui/Dialog";
import type { CellActions } from "./CellActions";

export const mod = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

interface Command {
  /** Two words are two presses in a row. */
  keys: string[];
  label: string;
  act: (actions: CellActions, cell: string) => void;
}

const commands: Command[] = [
  { keys: ["Shift+Enter"], label: "Run and go to the next cell", act: (a, cell) => a.runAndAdvance(cell) },
  { keys: ["Mod+Enter"], label: "Run", act: (a, cell) => a.runAndStay(cell) },
  { keys: ["Alt+Enter"], label: "Run and add a cell below", act: (a, cell) => a.runAndInsert(cell) },
  { keys: ["Enter"], label: "Edit the cell", act: (a, cell) => a.edit(cell) },
  { keys: ["Up", "K"], label: "Select the cell above", act: (a, cell) => a.select(a.neighbour(cell, -1)) },
  { keys: ["Down", "J"], label: "Select the cell below", act: (a, cell) => a.select(a.neighbour(cell, 1)) },
  {
    keys: ["A"],
    label: "Add a cell above",
    act: (a, cell) => a.select(a.add(a.neighbour(cell, -1), { language: a.languageNear(cell) })),
  },
  { keys: ["B"], label: "Add a cell below", act: (a, cell) => a.select(a.add(cell)) },
  { keys: ["Alt+Up", "Mod+Shift+Up"], label: "Move up", act: (a, cell) => a.move(cell, -1) },
  { keys: ["Alt+Down", "Mod+Shift+Down"], label: "Move down", act: (a, cell) => a.move(cell, 1) },
  { keys: ["C"], label: "Copy", act: (a, cell) => a.copy(cell) },
  {
    keys: ["X"],
    label: "Cut",
    act(a, cell) {
      a.copy(cell);
      a.remove(cell);
    },
  },
  { keys: ["V"], label: "Paste below", act: (a, cell) => a.paste(cell) },
  { keys: ["Shift+D"], label: "Duplicate", act: (a, cell) => a.duplicate(cell) },
  { keys: ["D D"], label: "Delete", act: (a, cell) => a.remove(cell) },
  { keys: ["Z"], label: "Undo an add, move or delete", act: (a) => a.undo() },
  { keys: ["Q"], label: "Change to SQL", act: (a, cell) => a.change({ cell, language: "sql" }) },
  { keys: ["Y"], label: "Change to Python", act: (a, cell) => a.change({ cell, language: "python" }) },
  { keys: ["M"], label: "Change to Markdown", act: (a, cell) => a.change({ cell, language: "markdown" }) },
  { keys: ["I I"], label: "Interrupt", act: (a) => a.interrupt() },
  { keys: ["0 0"], label: "Restart the kernel", act: (a) => a.restart() },
  { keys: ["H"], label: "Show these keys", act: () => showKeys() },
];

const elsewhere = [
  { keys: ["Esc"], label: "Leave the editor and select the cell" },
  { keys: ["Ctrl+Space"], label: "Complete a name" },
  { keys: ["F8"], label: "Go to the next mistake" },
  { keys: ["Mod+/"], label: "Comment lines in or out" },
  { keys: ["Mod+D"], label: "Select the next occurrence" },
  { keys: ["Mod+Shift+Enter"], label: "Run the pipeline" },
  { keys: ["Mod+S"], label: "Save a revision" },
];

export function keyName(event: Pick<KeyboardEvent, "key" | "ctrlKey" | "metaKey" | "altKey" | "shiftKey">): string {
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key.replace("Arrow", "");
  return [(event.ctrlKey || event.metaKey) && "Mod", event.altKey && "Alt", event.shiftKey && "Shift", key]
    .filter(Boolean)
    .join("+");
}

let previous = { name: "", at: 0 };

export function handleCommandKey(event: KeyboardEvent, actions: CellActions, cell: string): void {
  const name = keyName(event);
  const pair = event.timeStamp - previous.at < 1000 && !event.repeat ? `${previous.name} ${name}` : name;
  const command = commands.find(({ keys }) => keys.includes(pair) || keys.includes(name));
  previous = { name: command ? "" : name, at: event.timeStamp };
  if (!command) return;
  event.preventDefault();
  command.act(actions, cell);
}

function KeyList({ title, entries }: { title: string; entries: Pick<Command, "keys" | "label">[] }) {
  return (
    <section className="stack tight">
      <h3 className="caption">{title}</h3>
      <ul className="key-list">
        {entries.map(({ keys, label }) => (
          <li key={label} className="row">
            <span className="grow">{label}</span>
            <kbd>{keys[0]?.replace("Mod", mod)}</kbd>
          </li>
        ))}
      </ul>
    </section>
  );
}

export function showKeys(): void {
  openDialog((close) => (
    <Dialog title="Keyboard shortcuts" close={close} size="medium">
      <KeyList title="While editing" entries={[...commands.slice(0, 3), ...elsewhere]} />
      <KeyList title="With a cell selected" entries={commands.slice(3)} />
    </Dialog>
  ));
}
