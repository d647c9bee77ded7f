import { ChartColumn, Table2 } from "lucide-react";
import { lazy, useMemo, useState } from "react";
import { Boundary } from "../ui/Boundary";
import { Tabs } from "../ui/Tabs";
import { readSpec, suggestSpec, type ChartSpec } from "./chartSpec";
import { Rows, type RowsProps } from "./Rows";

const Chart = lazy(() => import("./Chart"));

const views = [
  { value: "table", label: "Table", icon: Table2 },
  { value: "chart", label: "Chart", icon: ChartColumn },
] as const;

/** The chart that is saved with a cell. Without save, changes last only while the result is shown. */
export interface SavedChart {
  saved: unknown;
  save?: (spec: ChartSpec | null) => void;
}

interface ResultProps extends Omit<RowsProps, "controls"> {
  notebook: string;
  chart?: SavedChart;
}

/** A result as a table or a chart. It opens as a chart when the cell has one. */
export function Result({ chart, ...rows }: ResultProps) {
  const { page, notebook } = rows;
  const [view, setView] = useState<"table" | "chart">();
  const [own, setOwn] = useState<ChartSpec>();
  const saved = useMemo(() => readSpec(chart?.saved), [chart?.saved]);
  const spec = chart?.save ? saved : (own ?? saved);
  const setSpec = chart?.save ?? setOwn;
  const shown = spec ? (view ?? "chart") : "table";
  const choose = (next: "table" | "chart") => {
    if (next === "chart" && !spec) setSpec(suggestSpec(page.columns));
    setView(next);
  };
  const controls = <Tabs segmented label="Show as" tabs={views} value={shown} onChange={choose} />;
  if (shown === "table" || !spec) return <Rows {...rows} controls={controls} />;
  return (
    <Boundary>
      <Chart page={page} notebook={notebook} spec={spec} onChange={setSpec} controls={controls} />
    </Boundary>
  );
}
