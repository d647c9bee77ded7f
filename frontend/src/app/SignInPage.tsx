import { useEffect, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { call } from "../api/client";
import type { Account } from "../api/contract";
import { queryClient } from "../api/queries";
import { Field, Form } from "../ui/Form";
import { messageOf } from "../ui/format";
import { useTitle } from "../ui/Page";
import { Loading, Note } from "../ui/Status";
import { localPath, paths } from "./paths";

function enter(account: Account, next: string): void {
  queryClient.clear();
  queryClient.setQueryData(["getMe", {}], account);
  navigate(next, { replace: true });
}

function readLink() {
  const query = new URLSearchParams(`${location.search}&${location.hash.slice(1)}`);
  return { token: query.get("token"), next: localPath(query.get("next"), location.origin) };
}

export function SignInPage() {
  useTitle("Sign in");
  const [{ token, next }] = useState(readLink);
  const [linkError, setLinkError] = useState("");
  useEffect(() => {
    if (!token) return;
    navigate(paths.signIn(next), { replace: true });
    // A link works once, but whoever opens it again is usually still signed in.
    call("redeemLink", { token })
      .catch((refusal: unknown) => call("getMe", {}).catch(() => Promise.reject(refusal as Error)))
      .then((account) => enter(account, next))
      .catch((error: unknown) => setLinkError(messageOf(error)));
  }, [token, next]);

  if (token && !linkError) return <Loading>Signing in…</Loading>;
  return (
    <main className="sign-in">
      <div className="card stack">
        <img src="/favicon.svg" alt="" width={40} height={40} />
        <h1>Sign in to Tarn</h1>
        {linkError && <Note tone="warn">{linkError}</Note>}
        <Form
          action="Sign in"
          submit={async (form) =>
            enter(await call("signIn", { name: form.text("name"), password: form.raw("password") }), next)
          }
        >
          <Field label="Name" name="name" autoComplete="username" required autoFocus />
          <Field label="Password" name="password" type="password" autoComplete="current-password" required />
        </Form>
        <small>
          No password, or lost it? An administrator can give you a one-time link, here or with <code>tarn user</code> on
          the server.
        </small>
      </div>
    </main>
  );
}
