import { useApi } from "../api/queries";
import { timeOfDay } from "../ui/format";
import { Loaded } from "../ui/Status";
import "./pipeline.css";

function indented(json: string): string {
  try {
    return JSON.stringify(JSON.parse(json), null, 2);
  } catch {
    return json;
  }
}

/** An update's event log. While the update is live it is fetched again and again. */
export function Events({ notebook, update, live }: { notebook: string; update: string; live: boolean }) {
  const events = useApi("listEvents", { notebook, update }, { every: live ? 1500 : undefined });
  return (
    <Loaded query={events}>
      {(all) => (
        <ol className="events" aria-label="Events">
          {all.map(({ at, level, type, message, details }) => (
            <li key={at + message} className={{ INFO: "", WARN: "warn", ERROR: "bad" }[level]}>
              <details>
                <summary>
                  <time dateTime={at}>{timeOfDay(at)}</time>
                  <span>{message || type}</span>
                </summary>
                <pre>
                  {type} {indented(details)}
                </pre>
              </details>
            </li>
          ))}
        </ol>
      )}
    </Loaded>
  );
}
