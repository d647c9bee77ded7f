import { RefreshCcwDot, RefreshCw, Workflow, X } from "lucide-react";
import { useMemo, useState } from "react";
import { useAccount } from "../api/account";
import type { ColumnRef, Dataset } from "../api/contract";
import { useAllowed, useNotebook, useUpdating, useView } from "../notebook/context";
import { hasPython } from "../notebook/state";
import { ProblemNote, Warnings } from "../results/Messages";
import { Button, IconButton } from "../ui/Button";
import { plural } from "../ui/format";
import { Empty, isOver, Loading, Note } from "../ui/Status";
import { askForFullRefresh, checkPipeline, startUpdate } from "./commands";
import { DatasetDetails } from "./DatasetDetails";
import { GraphView } from "./GraphView";
import { isStored } from "./KindIcon";
import { lineageOf } from "./lineage";
import { RunLine } from "./RunLine";
import { showTrial } from "./Trial";

export default function GraphPanel() {
  const { session, actions } = useNotebook();
  const { graph, graphError, run, outcomes, selection } = useView(
    ({ graph, graphError, run, outcomes, selection }) => ({ graph, graphError, run, outcomes, selection }),
  );
  const user = useAccount().name;
  const canRun = useAllowed("run");
  const waits = useView((view) => hasPython(view) && (!view.graph || view.unchecked.length > 0));
  const [column, setColumn] = useState<ColumnRef>();
  const datasets = useMemo(() => graph?.datasets ?? [], [graph]);
  const chosen = datasets.filter(({ name }) => selection.includes(name));
  const traced = chosen.length === 1 && chosen[0]?.name === column?.dataset ? column : undefined;
  const lineage = useMemo(() => traced && lineageOf(datasets, traced), [datasets, traced]);

  const choose = (dataset?: Dataset, adding?: boolean) => {
    if (!dataset) return session.set({ selection: [] });
    const others = selection.filter((name) => name !== dataset.name);
    if (adding)
      return session.set({ selection: others.length < selection.length ? others : [...others, dataset.name] });
    session.set({ selection: [dataset.name] });
    actions.reveal(dataset.place?.cell ?? dataset.cells[0]);
  };
  const failures = [...outcomes.values()].flatMap(({ name, problem }) =>
    problem && !selection.includes(name) ? [problem] : [],
  );
  const inCells = graph?.problems.flatMap(({ place }) => (place?.cell ? [place] : [])) ?? [];
  const explained = failures.length > 0 || !!graph?.problems.length;
  return (
    <>
      {run && <RunLine run={run} outcomes={outcomes} />}
      <div className="graph-notes">
        {run?.trial && (
          <Note
            tone="busy"
            action={
              run.user === user &&
              isOver(run.state) && (
                <Button small onClick={() => showTrial(session.id)}>
                  Compare
                </Button>
              )
            }
          >
            These are the counts of a trial by {run.user}. Production is unchanged.
          </Note>
        )}
        {waits && canRun && (
          <Note
            action={
              <Button small onClick={() => checkPipeline(session)}>
                Dry run
              </Button>
            }
          >
            Python runs only when you ask, so the graph may be behind the cells.
          </Note>
        )}
        {graphError && <Note tone="bad">{graphError}</Note>}
        {!explained && run?.state === "FAILED" && run.message && <Note tone="bad">{run.message}</Note>}
        {failures.map((problem, index) => (
          <ProblemNote key={index} problem={problem} goTo={actions.goTo} />
        ))}
        {graph?.problems.map((problem, index) => !problem.place?.cell && <ProblemNote key={index} problem={problem} />)}
        {inCells.length > 0 && (
          <Note tone="bad">
            <button type="button" onClick={() => actions.goTo(inCells[0]!)}>
              {plural(inCells.length, "mistake")} in the cells. <u>Go to {inCells.length > 1 ? "the first" : "it"}</u>
            </button>
          </Note>
        )}
        <Warnings texts={graph?.warnings ?? []} shown={0} />
      </div>
      {datasets.length > 0 ? (
        <GraphView datasets={datasets} outcomes={outcomes} selection={selection} lineage={lineage} onChoose={choose} />
      ) : !graph && !graphError && canRun && !waits ? (
        <Loading>Reading the pipeline…</Loading>
      ) : (
        <Empty icon={Workflow} title="No datasets yet">
          Cells that declare a streaming table or a materialized view appear here, joined by what they read.
        </Empty>
      )}
      {chosen.length > 0 && (
        <section className="graph-details" aria-label="Selection">
          <SelectionBar chosen={chosen} />
          {chosen.length === 1 && (
            <DatasetDetails
              dataset={chosen[0]!}
              outcome={outcomes.get(chosen[0]!.name)}
              column={traced?.column}
              onTrace={setColumn}
            />
          )}
        </section>
      )}
    </>
  );
}

function SelectionBar({ chosen }: { chosen: Dataset[] }) {
  const { session } = useNotebook();
  const updating = useUpdating();
  const tables = chosen.filter(({ kind }) => isStored(kind)).map(({ name }) => name);
  return (
    <div className="row graph-selection">
      <h2 className="grow clip" title="Shift-click in the graph to select several">
        {chosen.length === 1 ? chosen[0]?.name : plural(chosen.length, "dataset")}
      </h2>
      {useAllowed("run") && tables.length > 0 && (
        <>
          <Button small icon={RefreshCw} disabled={updating} onClick={() => startUpdate(session, { refresh: tables })}>
            Refresh
          </Button>
          <Button small icon={RefreshCcwDot} disabled={updating} onClick={() => askForFullRefresh(session, tables)}>
            Full refresh
          </Button>
        </>
      )}
      <IconButton icon={X} label="Clear the selection" onClick={() => session.set({ selection: [] })} />
    </div>
  );
}
