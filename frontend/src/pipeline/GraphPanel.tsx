import { Plus, RefreshCcwDot, RefreshCw, Workflow, X } from "lucide-react";
import { useMemo, useState } from "react";
import type { ColumnRef, Dataset } from "../api/contract";
import { useAllowed, useNotebook, useUpdating, useView } from "../notebook/context";
import { hasPython } from "../notebook/state";
import { Button, IconButton } from "../ui/Button";
import { plural } from "../ui/format";
import { Empty, Loading } from "../ui/Status";
import { askForFullRefresh, startUpdate } from "./commands";
import { DatasetDetails } from "./DatasetDetails";
import { exampleCells } from "./example";
import { GraphNotes } from "./GraphNotes";
import { GraphView } from "./GraphView";
import { isStored } from "./KindIcon";
import { lineageOf } from "./lineage";
import { RunLine } from "./RunLine";

export default function GraphPanel() {
  const { session, actions } = useNotebook();
  const { graph, run, outcomes, selection } = useView(({ graph, run, outcomes, selection }) => ({
    graph,
    run,
    outcomes,
    selection,
  }));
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
  return (
    <>
      {run && <RunLine run={run} outcomes={outcomes} />}
      <GraphNotes />
      {datasets.length > 0 ? (
        <GraphView datasets={datasets} outcomes={outcomes} selection={selection} lineage={lineage} onChoose={choose} />
      ) : (
        <NoGraph />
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

function NoGraph() {
  const { actions } = useNotebook();
  const canRun = useAllowed("run");
  const canEdit = useAllowed("edit");
  const unread = useView(({ graph, graphError }) => !graph && !graphError);
  const waits = useView(hasPython) || !canRun;
  if (unread && !waits) return <Loading>Reading the pipeline…</Loading>;
  if (unread) return <Empty icon={Workflow} title="The graph appears after a run or a dry run" />;
  const addExample = () => actions.run(exampleCells.flatMap((text) => actions.addSql(text) ?? []));
  const action = canEdit && (
    <Button icon={Plus} onClick={addExample}>
      Add an example
    </Button>
  );
  return (
    <Empty icon={Workflow} title="No datasets yet" action={action}>
      Cells that declare a streaming table or a materialized view appear here, joined by what they read.
    </Empty>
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
