import { Dialog, openDialog } from "../ui/Dialog";
import { Snippet } from "../ui/Page";

/** Shows a token or a link that the server will not give again. */
export function showOnce(title: string, explanation: string, secret: string): void {
  openDialog((close) => (
    <Dialog title={title} close={close} size="medium">
      <p>{explanation} Copy it now: it is not shown again.</p>
      <Snippet text={secret} />
    </Dialog>
  ));
}
