import { Link2, X } from "lucide-react";
import type { Header, Role, Share } from "../api/contract";
import { change, refresh, useApi } from "../api/queries";
import { roleNames } from "../api/roles";
import { principalName, usePrincipals } from "../settings/principals";
import { Avatar } from "../ui/Avatar";
import { Button, IconButton } from "../ui/Button";
import { Dialog, openDialog } from "../ui/Dialog";
import { Form, Options, Select } from "../ui/Form";
import { Loaded } from "../ui/Status";
import { attempt, copy } from "../ui/toast";

const roles = (["view", "run", "edit"] as const).map((role) => [role, roleNames[role]] as const);

export function showSharing(header: Header, owns: boolean): void {
  openDialog((close) => <SharingDialog header={header} owns={owns} close={close} />);
}

function SharingDialog({ header, owns, close }: { header: Header; owns: boolean; close: () => void }) {
  const notebook = header.id;
  const query = useApi("listShares", { notebook });
  const principals = usePrincipals().filter(([principal]) => principal !== `user:${header.owner}`);
  const put = (shares: Share[]) => change("putShares", { notebook, shares }).then(() => refresh("listShares"));
  const copyLink = (
    <Button icon={Link2} onClick={() => copy(location.href)}>
      Copy link
    </Button>
  );
  const draw = ({ shares }: { shares: Share[] }) => {
    const without = (principal: string) => shares.filter((share) => share.principal !== principal);
    return (
      <>
        <ul className="stack tight" aria-label="People with access">
          <li className="row">
            <Avatar name={header.owner} />
            <span className="grow">{header.owner}</span>
            <span className="muted">Owner</span>
          </li>
          {shares.map(({ principal, role }) => {
            const name = principalName(principal);
            return (
              <li key={principal} className="row">
                <Avatar name={name.replace(/ \(group\)$/, "")} />
                <span className="grow">{name}</span>
                <select
                  aria-label={`Access of ${name}`}
                  value={role}
                  disabled={!owns}
                  onChange={(event) =>
                    attempt(
                      put(
                        shares.map((share) =>
                          share.principal === principal ? { principal, role: event.target.value as Role } : share,
                        ),
                      ),
                    )
                  }
                >
                  <Options choices={roles} />
                </select>
                {owns && (
                  <IconButton
                    icon={X}
                    label={`Stop sharing with ${name}`}
                    onClick={() => attempt(put(without(principal)))}
                  />
                )}
              </li>
            );
          })}
        </ul>
        <p className="muted">
          {shares.length === 0 && "Only the owner and administrators can open this notebook. "}
          Whoever can view it sees its outputs, even of tables that they cannot query. Those who run it use their own
          grants.
        </p>
        {owns ? (
          <Form
            action="Share"
            beside={copyLink}
            submit={(form) =>
              put([
                ...without(form.text("principal")),
                { principal: form.text("principal"), role: form.text("role") as Role },
              ])
            }
          >
            <div className="row">
              <Select label="Share with" name="principal" required choices={[["", "Choose…"], ...principals]} />
              <Select label="Access" name="role" choices={roles} />
            </div>
          </Form>
        ) : (
          <div className="form-actions">{copyLink}</div>
        )}
      </>
    );
  };
  return (
    <Dialog title={`Share ${header.name}`} close={close}>
      <Loaded query={query}>{draw}</Loaded>
    </Dialog>
  );
}
