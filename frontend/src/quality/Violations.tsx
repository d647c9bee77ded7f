import { CircleCheck, NotebookText, SearchX } from "lucide-react";
import type { Page, QualityPoint, QualitySeries } from "../api/contract";
import { useApi } from "../api/queries";
import { quoteString } from "../api/sql";
import { createSqlNotebook } from "../home/manage";
import { Rows } from "../results/Rows";
import { Button } from "../ui/Button";
import { Dialog, openDialog } from "../ui/Dialog";
import { count, percent, plural } from "../ui/format";
import { Snippet } from "../ui/Page";
import { Empty, Loaded, Note } from "../ui/Status";
import { attempt } from "../ui/toast";
import { commonValues } from "./commonValues";
import { slotLabel, type Bucket } from "./timeline";

interface ViolationsProps {
  series: QualitySeries;
  point: QualityPoint;
  bucket: Bucket;
}

export function showViolations(series: QualitySeries, point: QualityPoint, bucket: Bucket): void {
  openDialog((close) => (
    <Dialog title={`Rows that broke ${series.rule.name} · ${slotLabel(point.at, bucket)}`} close={close} size="wide">
      <Violations series={series} point={point} bucket={bucket} />
    </Dialog>
  ));
}

function Violations({ series: { table, dataset, rule }, point, bucket }: ViolationsProps) {
  const span = bucket === "update" ? { updateId: point.updateId } : { from: point.at, to: point.end };
  const rows = useApi("getViolations", { table, rule: rule.name, ...span }, { enabled: point.failed > 0 });
  const total = point.failed + point.passed;
  const when =
    bucket === "update"
      ? `_update_id = ${quoteString(point.updateId)}`
      : `_at >= TIMESTAMP ${quoteString(point.at)} AND _at < TIMESTAMP ${quoteString(point.end)}`;
  const sql = `SELECT * FROM violations(TABLE(${table}))\nWHERE array_contains(_rules, ${quoteString(rule.name)})\n  AND ${when}`;
  const draw = (page: Page) => {
    if (page.rows.length === 0) {
      return (
        <Empty icon={SearchX} title="These rows are no longer kept">
          Rejected rows are removed after the table’s retention period.
        </Empty>
      );
    }
    const summary =
      page.rows.length < point.failed
        ? `${count(page.rows.length)} of ${plural(point.failed, "row")}${rule.action === "drop" ? "" : `; a ${rule.action} rule keeps a sample`}`
        : undefined;
    return (
      <>
        <InCommon page={page} />
        <div className="card">
          <Rows label={`${rule.name} violations`} page={page} visibleRows={9} summary={summary} />
        </div>
        <div className="row">
          <div className="grow">
            <Snippet text={sql} />
          </div>
          <Button icon={NotebookText} onClick={() => attempt(createSqlNotebook(`Rows that broke ${rule.name}`, sql))}>
            Query in a notebook
          </Button>
        </div>
      </>
    );
  };
  return (
    <>
      <p>
        <strong>{count(point.failed)}</strong> of {plural(total, "row")} ({percent(point.failed, total)}) in{" "}
        <code>{dataset}</code> did not meet <code>{rule.condition}</code>.
      </p>
      {point.anomaly && <Note tone="warn">{point.anomaly}</Note>}
      {point.failed > 0 ? <Loaded query={rows}>{draw}</Loaded> : <Empty icon={CircleCheck} title="Every row passed" />}
    </>
  );
}

function InCommon({ page }: { page: Page }) {
  const common = commonValues(page);
  if (common.length === 0) return null;
  return (
    <ul className="row wrap" aria-label="Values in common">
      <li className="muted">Most of these rows have</li>
      {common.map(({ name, value, count }) => (
        <li key={name} className="row common-value">
          <code className="clip">
            {name} {value === null ? "IS NULL" : `= ${value || "''"}`}
          </code>
          <small>{percent(count, page.rows.length)}</small>
        </li>
      ))}
    </ul>
  );
}
