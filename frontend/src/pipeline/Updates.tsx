import { History } from "lucide-react";
import { useState } from "react";
import { useApi } from "../api/queries";
import { useNotebook, useUpdating } from "../notebook/context";
import { dateTime, duration } from "../ui/format";
import { Badge, Empty, isOver, Loaded, StateBadge } from "../ui/Status";
import { Events } from "./Events";

const causes: Record<string, string> = {
  USER_ACTION: "By hand",
  API_CALL: "API",
  JOB_TASK: "Schedule",
  RETRY_ON_FAILURE: "Retry",
};

export function Updates() {
  const notebook = useNotebook().session.id;
  const updating = useUpdating();
  const updates = useApi("listUpdates", { notebook }, { every: updating ? 1500 : undefined });
  const [open, setOpen] = useState<string>();
  return (
    <Loaded query={updates}>
      {(all) =>
        all.length === 0 ? (
          <Empty icon={History} title="No updates yet">
            Each run of the pipeline is listed here with its events, whether it began here, on a schedule or on the
            command line.
          </Empty>
        ) : (
          <ol className="updates" aria-label="Updates">
            {all.map(({ id, state, cause, started, seconds, fullRefresh, cluster }) => (
              <li key={id}>
                <button
                  type="button"
                  className="row"
                  aria-expanded={id === open}
                  title={`Update ${id}`}
                  onClick={() => setOpen(id === open ? undefined : id)}
                >
                  <StateBadge state={state} />
                  <span className="grow clip">{dateTime(started)}</span>
                  {fullRefresh && <Badge>Full refresh</Badge>}
                  {cluster && <Badge>Spark: {cluster}</Badge>}
                  <small>
                    {causes[cause] ?? cause}
                    {isOver(state) && ` · ${duration(seconds)}`}
                  </small>
                </button>
                {id === open && <Events notebook={notebook} update={id} live={!isOver(state)} />}
              </li>
            ))}
          </ol>
        )
      }
    </Loaded>
  );
}
