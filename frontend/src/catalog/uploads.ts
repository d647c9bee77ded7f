// Uploads in progress. They go on while the person looks at another screen.
import { create } from "zustand";
import { hasCode, upload } from "../api/client";
import { refresh } from "../api/queries";
import { messageOf } from "../ui/format";

export interface Transfer {
  folder: string;
  file: File;
  fraction: number;
  stop: AbortController;
  error?: string;
  /** The error is that the file exists. */
  exists?: boolean;
}

interface Uploads {
  transfers: Transfer[];
  /** The cell that reads each folder which has had an upload. */
  cells: ReadonlyMap<string, string>;
}

export const useUploads = create<Uploads>(() => ({ transfers: [], cells: new Map() }));

/** Files go one at a time, which leaves the browser's other connections to the page. */
let queue = Promise.resolve();

export function forget({ stop }: Transfer): void {
  stop.abort();
  useUploads.setState(({ transfers }) => ({ transfers: transfers.filter((other) => other.stop !== stop) }));
}

export function send(folder: string, file: File, overwrite = false): void {
  const transfer: Transfer = { folder, file, fraction: 0, stop: new AbortController() };
  const update = (changes: Partial<Transfer>) =>
    useUploads.setState(({ transfers }) => ({
      transfers: transfers.map((other) => (other.stop === transfer.stop ? { ...other, ...changes } : other)),
    }));
  useUploads.setState(({ transfers }) => ({ transfers: [...transfers, transfer] }));
  queue = queue.then(async () => {
    if (transfer.stop.signal.aborted) return;
    try {
      const { sql } = await upload(
        { path: `${folder}/${file.name}`, overwrite },
        file,
        (fraction) => update({ fraction }),
        transfer.stop.signal,
      );
      useUploads.setState(({ cells }) => ({ cells: new Map(cells).set(folder, sql) }));
      forget(transfer);
      void refresh("listFiles");
    } catch (error) {
      update({ error: messageOf(error), exists: hasCode(error, "conflict") });
    }
  });
}

addEventListener("beforeunload", (event) => {
  if (useUploads.getState().transfers.some(({ error }) => !error)) event.preventDefault();
});
