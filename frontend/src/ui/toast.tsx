import { X } from "lucide-react";
import { create } from "zustand";
import { Button, IconButton } from "./Button";
import { messageOf } from "./format";

interface Toast {
  text: string;
  bad?: boolean;
  action?: { label: string; run: () => void };
}

const useToasts = create<{ shown: Toast[] }>(() => ({ shown: [] }));

function dismiss(gone: Toast): void {
  useToasts.setState(({ shown }) => ({ shown: shown.filter((other) => other !== gone) }));
}

export function toast(text: string, options: Omit<Toast, "text"> = {}): void {
  const added = { text, ...options };
  useToasts.setState(({ shown }) => ({ shown: [...shown.filter((other) => other.text !== text).slice(-2), added] }));
  setTimeout(() => dismiss(added), options.bad || options.action ? 10_000 : 4_000);
}

/** Lets work go on in the background, and says so if it fails. */
export function attempt(work: Promise<unknown>): void {
  work.catch((error: unknown) => toast(messageOf(error), { bad: true }));
}

export function copy(text: string): void {
  // Browsers offer the clipboard only to HTTPS and loopback pages.
  if (!window.isSecureContext) return toast("Copying needs HTTPS. Select the text and copy it by hand.", { bad: true });
  attempt(navigator.clipboard.writeText(text).then(() => toast("Copied")));
}

export function ToastHost() {
  const shown = useToasts((state) => state.shown);
  return (
    <div className="toasts" role="status">
      {shown.map((entry) => (
        <div key={entry.text} className={`toast ${entry.bad ? "bad" : ""}`}>
          <span className="grow">{entry.text}</span>
          {entry.action && (
            <Button
              small
              onClick={() => {
                dismiss(entry);
                entry.action?.run();
              }}
            >
              {entry.action.label}
            </Button>
          )}
          <IconButton icon={X} label="Dismiss" onClick={() => dismiss(entry)} />
        </div>
      ))}
    </div>
  );
}
