import { ScrollText } from "lucide-react";
import { useState } from "react";
import type { AuditQuery } from "../api/contract";
import { useApi } from "../api/queries";
import { Button } from "../ui/Button";
import { Options } from "../ui/Form";
import { dateTime, sentence } from "../ui/format";
import { List, Section } from "../ui/Page";
import { Badge, Empty, Loaded } from "../ui/Status";

const entriesInAPage = 200;

export function Audit() {
  const [query, setQuery] = useState<AuditQuery>({});
  const entries = useApi("listAudit", query);
  const users = useApi("listUsers", {}).data ?? [];
  const oldest = entries.data?.at(entriesInAPage - 1);
  const actions = (
    <>
      {query.before && <Button onClick={() => setQuery({ user: query.user })}>Latest</Button>}
      {oldest && <Button onClick={() => setQuery({ ...query, before: oldest.id })}>Older</Button>}
      <select
        aria-label="Person"
        value={query.user ?? ""}
        onChange={(event) => setQuery({ user: event.target.value || undefined })}
      >
        <Options choices={[["", "Everyone"], ...users.map(({ name }) => name)]} />
      </select>
    </>
  );
  return (
    <Section title="Audit log" about="What people did or were refused, newest first." actions={actions}>
      <Loaded query={entries}>
        {(rows) => (
          <List
            label="Audit log"
            rows={rows}
            empty={<Empty icon={ScrollText} title="Nothing is recorded" />}
            columns={[
              { title: "When", cell: ({ at }) => <time dateTime={at}>{dateTime(at)}</time> },
              { title: "Who", cell: ({ user }) => user },
              { title: "Action", cell: ({ action }) => sentence(action.replace(/[A-Z]/g, " $&")) },
              {
                title: "On",
                cell: ({ object, detail }) => (
                  <div className="breakable">
                    {object} <small>{detail}</small>
                  </div>
                ),
              },
              {
                title: "Result",
                cell: ({ status }) => (
                  <Badge tone={status < 400 ? "good" : "bad"}>{status < 400 ? "Done" : `Refused, ${status}`}</Badge>
                ),
              },
              { title: "From", cell: ({ address }) => <code className="muted">{address}</code> },
            ]}
          />
        )}
      </Loaded>
    </Section>
  );
}
