import { Plus, Terminal } from "lucide-react";
import type { Credential } from "../api/contract";
import { change, useApi } from "../api/queries";
import { Button } from "../ui/Button";
import { confirm, openForm } from "../ui/Dialog";
import { Field } from "../ui/Form";
import { List, Section } from "../ui/Page";
import { Empty, Loaded, When } from "../ui/Status";
import { showOnce } from "./showOnce";

function askForToken(): void {
  openForm({
    title: "New API token",
    action: "Create",
    async submit(form) {
      const { secret = "" } = await change("createToken", {
        label: form.text("label"),
        days: Number(form.text("days")),
      });
      showOnce("Your new token", "Send it in the header “Authorization: Bearer TOKEN”.", secret);
    },
    children: (
      <>
        <Field label="Label" name="label" placeholder="Airflow" required />
        <Field label="Days until it expires" name="days" type="number" min={1} defaultValue={90} required />
      </>
    ),
  });
}

export function Tokens() {
  const tokens = useApi("listTokens", {});
  const revoke = ({ id, label }: Credential) =>
    confirm(`Revoke ${label}?`, "Whatever uses this token is refused from now on.", "Revoke", () =>
      change("revokeToken", { credential: id }),
    );
  const about = (
    <>
      A token lets a script or a scheduler act as you. The routes are described in{" "}
      <a href="/api/openapi.json">openapi.json</a>.
    </>
  );
  return (
    <Section
      title="API tokens"
      about={about}
      actions={
        <Button tone="primary" icon={Plus} onClick={askForToken}>
          New token
        </Button>
      }
    >
      <Loaded query={tokens}>
        {(rows) => (
          <List
            label="Tokens"
            rows={rows}
            empty={<Empty icon={Terminal} title="You have no tokens" />}
            columns={[
              { title: "Label", cell: ({ label }) => label },
              { title: "Made", cell: ({ created }) => <When at={created} /> },
              {
                title: "Last used",
                cell: ({ lastUsed }) => (lastUsed ? <When at={lastUsed} /> : <span className="muted">Never</span>),
              },
              { title: "Expires", cell: ({ expires }) => <When at={expires} /> },
              {
                title: "Actions",
                kind: "actions",
                cell: (token) => (
                  <Button small onClick={() => revoke(token)}>
                    Revoke
                  </Button>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Section>
  );
}
