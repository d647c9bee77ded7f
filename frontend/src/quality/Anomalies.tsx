import { useState } from "react";
import type { QualitySeries } from "../api/contract";
import { Button } from "../ui/Button";
import { count, plural } from "../ui/format";
import { Badge, Note } from "../ui/Status";
import { slotLabel, type Bucket } from "./timeline";
import { showViolations } from "./Violations";

const listedAtFirst = 3;

/** Newest first. A collapse in a table's row count is flagged on each of its rules, and is listed once. */
function anomaliesOf(all: QualitySeries[]) {
  const found = all
    .flatMap((series) => series.points.filter((point) => point.anomaly).map((point) => ({ series, point })))
    .sort((a, b) => Date.parse(a.point.at) - Date.parse(b.point.at) || a.point.failed - b.point.failed);
  const distinct = new Map(found.map((one) => [[one.series.table, one.point.at, one.point.anomaly].join(), one]));
  return [...distinct.values()].reverse();
}

function NoAnomalies({ all }: { all: QualitySeries[] }) {
  const learning = all.filter((series) => series.learning).length;
  const needed = "Anomalies are flagged from a rule’s sixth result on.";
  if (learning === all.length) return <Note>There is too little history to say what is unusual. {needed}</Note>;
  return (
    <Note tone="good">
      No result in this period is far from its rule’s own history.
      {learning > 0 && ` ${plural(learning, "rule")} cannot be judged yet. ${needed}`}
    </Note>
  );
}

export function Anomalies({ all, bucket }: { all: QualitySeries[]; bucket: Bucket }) {
  const [listed, setListed] = useState(listedAtFirst);
  const found = anomaliesOf(all);
  if (found.length === 0) return <NoAnomalies all={all} />;
  return (
    <section className="card anomalies" aria-label="Anomalies">
      {found.slice(0, listed).map(({ series, point }, index) => (
        <div key={index} className="row">
          <Badge tone="bad">{slotLabel(point.at, bucket)}</Badge>
          <p className="grow">
            <code>
              {series.dataset} · <strong>{series.rule.name}</strong>
            </code>{" "}
            <span className="muted">{point.anomaly}</span>
          </p>
          {point.failed > 0 && (
            <Button small onClick={() => showViolations(series, point, bucket)}>
              See rows
            </Button>
          )}
        </div>
      ))}
      {found.length > listed && (
        <div>
          <button type="button" className="link" onClick={() => setListed(listed + 50)}>
            Show more ({count(found.length - listed)})
          </button>
        </div>
      )}
    </section>
  );
}
