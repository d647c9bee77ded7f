import { Component, Suspense, type ReactNode } from "react";
import { Button } from "./Button";
import { messageOf } from "./format";
import { Loading, Note } from "./Status";

/** Keeps a part that is still being fetched, or that failed to draw, from taking the page with it. */
export class Boundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error };
  }

  override render() {
    if (this.state.error === undefined) return <Suspense fallback={<Loading />}>{this.props.children}</Suspense>;
    const reload = (
      <Button small onClick={() => location.reload()}>
        Reload
      </Button>
    );
    return (
      <Note tone="bad" action={reload}>
        This part could not be shown. {messageOf(this.state.error)}
      </Note>
    );
  }
}
