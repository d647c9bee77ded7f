// The sessions of this tab. One with edits that the server lacks outlives its screen and goes on reconnecting, so
// that leaving a notebook while offline, or signing in again, loses nothing.
import { Session } from "./Session";

const sessions = new Map<string, { session: Session; shown: boolean }>();

export function sessionFor(user: string, notebook: string): Session {
  const key = JSON.stringify([user, notebook]);
  const known = sessions.get(key);
  if (known) return known.session;
  const session = new Session(notebook, user);
  sessions.set(key, { session, shown: true });
  session.store.subscribe(({ unsaved }, before) => before.unsaved && !unsaved && sweep());
  session.socket.connect();
  return session;
}

/** Marks a session as on the screen, until the returned function is called. */
export function show(session: Session): () => void {
  const entry = [...sessions.values()].find((candidate) => candidate.session === session)!;
  entry.shown = true;
  if (session.view.connection === "refused") session.socket.reconnect();
  return () => {
    entry.shown = false;
    sweep();
  };
}

function sweep(): void {
  for (const [key, { session, shown }] of sessions) {
    if (shown || session.view.unsaved) continue;
    sessions.delete(key);
    session.close();
  }
}

addEventListener("beforeunload", (event) => {
  if ([...sessions.values()].some(({ session }) => session.view.unsaved)) event.preventDefault();
});
