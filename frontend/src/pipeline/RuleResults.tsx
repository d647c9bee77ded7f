import type { Action, RuleResult } from "../api/contract";
import { count, percent } from "../ui/format";
import { Badge } from "../ui/Status";
import "./pipeline.css";

const meanings = {
  warn: "Rows that break it are kept",
  drop: "Rows that break it are left out",
  fail: "A row that breaks it fails the update",
};

export function ActionBadge({ action }: { action: Action }) {
  return <Badge title={meanings[action]}>{action}</Badge>;
}

export function RuleResults({ label, rules }: { label: string; rules: RuleResult[] }) {
  if (rules.length === 0) return null;
  return (
    <table className="rule-results" aria-label={label}>
      <thead>
        <tr>
          <th scope="col">Rule</th>
          <th scope="col">Action</th>
          <th scope="col">Passed</th>
          <th scope="col">Failed</th>
          <th scope="col">Rate</th>
        </tr>
      </thead>
      <tbody>
        {rules.map(({ name, condition, action, passed, failed }, index) => (
          <tr key={index} className={failed === 0 ? "good" : action === "fail" ? "bad" : "warn"}>
            <th scope="row" title={`${name}: ${condition}`}>
              <i /> <code>{name}</code> <code className="muted">{condition}</code>
            </th>
            <td>
              <ActionBadge action={action} />
            </td>
            <td>{count(passed)}</td>
            <td className={failed > 0 ? "broken" : ""}>{count(failed)}</td>
            <td>{percent(failed, passed + failed)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
