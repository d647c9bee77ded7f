import { CircleAlert, Play, Plus, Square } from "lucide-react";
import { memo, useRef, useSyncExternalStore } from "react";
import type { Output } from "../api/contract";
import { Items } from "../results/Items";
import { Boundary } from "../ui/Boundary";
import { IconButton } from "../ui/Button";
import { dateTime, duration } from "../ui/format";
import { useElapsed, useSeen } from "../ui/hooks";
import { Markdown } from "../ui/Markdown";
import { Badge, isOver, StateBadge } from "../ui/Status";
import { cellElementId } from "./CellActions";
import { CellDatasets, CellRules } from "./CellDatasets";
import { CellEditor } from "./CellEditor";
import { CellTools } from "./CellTools";
import { useAllowed, useNotebook, useView } from "./context";
import { handleCommandKey } from "./keys";

interface CellProps {
  id: string;
  position: number;
  atOnce: boolean;
}

export const CellView = memo(function CellView({ id, position, atOnce }: CellProps) {
  const { session, actions } = useNotebook();
  const { info, active, editing } = useView((view) => ({
    info: view.cells[id]!,
    active: view.active === id,
    editing: view.editing === id,
  }));
  const canEdit = useAllowed("edit");
  const element = useRef<HTMLDivElement>(null);
  const drawn = useSeen(element, atOnce) || active;
  const prose = info.language === "markdown" && !editing;
  const label = `Cell ${position}`;
  return (
    <div
      ref={element}
      id={cellElementId(id)}
      className={`cell ${prose ? "prose" : "card"} ${active ? "active" : ""}`}
      role="group"
      aria-label={label}
      tabIndex={0}
      onFocus={() => !active && session.set({ active: id, editing: undefined })}
      onKeyDown={(event) => event.target === event.currentTarget && handleCommandKey(event, actions, id)}
    >
      <div className="cell-head">
        {info.language !== "markdown" && <RunButton id={id} />}
        {info.title && <strong className="clip">{info.title}</strong>}
        {info.language !== "markdown" && <CellDatasets id={id} />}
        <Mistake id={id} />
        <span className="grow" /> {drawn && <CellTools id={id} />}
      </div>
      {prose ? <Prose id={id} /> : <Code id={id} label={label} drawn={drawn} />}
      {drawn && info.language !== "markdown" && <CellOutput id={id} />}
      {canEdit && drawn && (
        <IconButton
          className="cell-insert"
          icon={Plus}
          label="Add a cell below"
          keys="B"
          tabIndex={-1}
          onClick={() => actions.edit(actions.add(id))}
        />
      )}
    </div>
  );
});

/** The first problem that the latest dry run found in the cell. It stands in the head, where it moves nothing. */
function Mistake({ id }: { id: string }) {
  const { actions } = useNotebook();
  const problem = useView((view) => view.graph?.problems.find(({ place }) => place?.cell === id));
  if (!problem) return null;
  return (
    <button
      type="button"
      className="row cell-mistake"
      title={problem.message}
      onClick={() => actions.goTo(problem.place!)}
    >
      <CircleAlert size={14} aria-hidden />
      <span className="clip">{problem.message}</span>
    </button>
  );
}

function useText(id: string): string {
  const text = useNotebook().session.text(id);
  return useSyncExternalStore(text.subscribe, () => text.text);
}

function Prose({ id }: { id: string }) {
  const { actions } = useNotebook();
  const text = useText(id);
  return (
    <div onDoubleClick={() => actions.edit(id)}>
      {text.trim() ? <Markdown text={text} /> : <p className="muted">Empty text. Double-click to write.</p>}
    </div>
  );
}

function PlainCode({ id }: { id: string }) {
  return <pre className="code-plain">{`${useText(id)}\n`}</pre>;
}

function Code({ id, label, drawn }: { id: string; label: string; drawn: boolean }) {
  return <div className="code">{drawn ? <CellEditor id={id} label={label} /> : <PlainCode id={id} />}</div>;
}

const isBusy = (output?: Output) => output !== undefined && output.state !== "IDLE" && !isOver(output.state);

function RunButton({ id }: { id: string }) {
  const { actions } = useNotebook();
  const busy = useView((view) => isBusy(view.outputs[id]));
  if (!useAllowed("run")) return null;
  if (busy)
    return (
      <IconButton className="cell-run" icon={Square} label="Stop cell" keys="I I" onClick={() => actions.interrupt()} />
    );
  return (
    <IconButton
      className="cell-run"
      icon={Play}
      label="Run cell"
      keys="Shift+Enter"
      onClick={() => actions.run([id])}
    />
  );
}

function Elapsed({ since }: { since: string }) {
  return <span>{useElapsed(since)} s</span>;
}

function CellOutput({ id }: { id: string }) {
  const { session, actions } = useNotebook();
  const { output, saved } = useView((view) => ({ output: view.outputs[id], saved: view.cells[id]?.chart }));
  const updated = useView(({ run }) =>
    !run?.trial && run?.summary?.datasets.some(({ rowsWritten }) => rowsWritten > 0) ? run.ended : undefined,
  );
  const canEdit = useAllowed("edit");
  const text = session.text(id);
  const edited = useSyncExternalStore(text.subscribe, () => text.unsent || text.version !== output?.version);
  const shown = output?.state === "IDLE" ? undefined : output;
  const outrun =
    !edited && updated && shown?.items.some((item) => item.rows) && Date.parse(shown.started) < Date.parse(updated);

  return (
    <div className="output">
      <CellRules id={id} />
      {shown && (
        <Boundary key={shown.started}>
          <Items
            items={shown.items}
            notebook={session.id}
            goTo={actions.goTo}
            chart={{ saved, save: canEdit ? (chart) => actions.change({ cell: id, chart }) : undefined }}
          />
          <div className="cell-status" role="status">
            <StateBadge state={shown.state} />
            {shown.state === "RUNNING" && <Elapsed since={shown.started} />}
            {isOver(shown.state) && (
              <span>
                {duration(shown.seconds)} · {shown.user} · {dateTime(shown.started)}
              </span>
            )}
            {edited && isOver(shown.state) && <Badge tone="warn">Edited since this ran</Badge>}
            {outrun && <Badge tone="warn">Ran before the latest update</Badge>}
          </div>
        </Boundary>
      )}
    </div>
  );
}
