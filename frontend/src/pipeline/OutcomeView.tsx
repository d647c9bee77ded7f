import type { Outcome, Place } from "../api/contract";
import { ProblemNote } from "../results/Messages";
import { count, duration, plural } from "../ui/format";
import { StateBadge } from "../ui/Status";
import { isStored } from "./KindIcon";
import { RuleResults } from "./RuleResults";

/** What an update did to one dataset. */
export function OutcomeView({ outcome, goTo }: { outcome: Outcome; goTo?: (place: Place) => void }) {
  const { name, kind, state, rowsWritten, rowsDropped, seconds, cdc, refresh, problem, rules = [] } = outcome;
  const figures = [
    `${plural(rowsWritten, "row")} written`,
    rowsDropped > 0 && `${count(rowsDropped)} dropped`,
    duration(seconds),
  ];
  const changes = Object.entries({ ...cdc }).filter(([, n], index) => index < 3 || n > 0);
  return (
    <div className="stack tight">
      <div className="row wrap">
        <StateBadge state={state} />
        {state === "COMPLETED" && isStored(kind) && <span>{figures.filter(Boolean).join(" · ")}</span>}
      </div>
      {cdc && <p className="muted">{changes.map(([what, n]) => `${count(n)} ${what}`).join(" · ")}</p>}
      {refresh && <p className="muted">{refresh}</p>}
      {problem && <ProblemNote problem={problem} goTo={goTo} />}
      {rules.length > 0 && (
        <div className="card">
          <RuleResults label={`Rules of ${name}`} rules={rules} />
        </div>
      )}
    </div>
  );
}
