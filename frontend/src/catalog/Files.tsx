import { Download, File, Folder, FolderPlus, Trash2, Upload, X } from "lucide-react";
import { Fragment, useRef, useState, type DragEvent } from "react";
import { hasCode, urlOf } from "../api/client";
import type { FileEntry } from "../api/contract";
import { change, useApi } from "../api/queries";
import { Button, IconButton } from "../ui/Button";
import { confirm, openForm } from "../ui/Dialog";
import { download } from "../ui/download";
import { Field } from "../ui/Form";
import { bytes, count } from "../ui/format";
import { List, Snippet } from "../ui/Page";
import { Loaded, Note, When } from "../ui/Status";
import { forget, send, useUploads, type Transfer } from "./uploads";

interface FilesProps {
  path: string;
  compact?: boolean;
  onOpen: (path: string) => void;
  /** What to do with the cell that reads an upload. */
  cell?: { label: string; use: (sql: string) => void };
}

/** The parts of a path that name its volume: "", "Volumes", catalog, schema and name. */
const volumeParts = 5;

export function Files({ path, compact, onOpen, cell }: FilesProps) {
  const folder = useApi("listFiles", { path });
  const parts = path.split("/");
  const volume = parts.slice(0, volumeParts).join("/");
  const writable =
    useApi("listVolumes", {}).data?.some((candidate) => candidate.path === volume && candidate.writable) ?? false;
  const { transfers, cells } = useUploads();
  const sql = cells.get(path);
  const unmade = writable && parts.length > volumeParts && hasCode(folder.error, "not_found");
  const askForFolder = () =>
    openForm({
      title: "New folder",
      action: "Open",
      submit: (form) => Promise.resolve(onOpen(`${path}/${form.text("name")}`)),
      children: (
        <Field
          label="Name"
          name="name"
          required
          pattern="[^\/]+"
          hint="The folder is made with the first file that you upload to it."
        />
      ),
    });
  return (
    <div className="stack">
      <div className="row">
        <nav className="grow mono crumbs" aria-label="Path">
          {parts.slice(0, volumeParts - 1).join("/")}
          {parts.slice(volumeParts - 1).map((part, index) => (
            <Fragment key={index}>
              /
              <button
                type="button"
                className="link"
                onClick={() => onOpen(parts.slice(0, volumeParts + index).join("/"))}
              >
                {part}
              </button>
            </Fragment>
          ))}
        </nav>
        {writable && (
          <Button small icon={FolderPlus} onClick={askForFolder}>
            New folder
          </Button>
        )}
      </div>
      {writable && <DropZone folder={path} />}
      {transfers
        .filter((transfer) => transfer.folder === path)
        .map((transfer, index) => (
          <TransferLine key={index} transfer={transfer} />
        ))}
      {sql && (
        <section className="card stack tight padded" aria-label="A cell that reads these files">
          <div className="row wrap">
            <strong className="grow">Uploaded. This cell reads it:</strong>
            {cell && (
              <Button small tone="primary" onClick={() => cell.use(sql)}>
                {cell.label}
              </Button>
            )}
          </div>
          <Snippet text={sql} />
        </section>
      )}
      {!unmade && (
        <Loaded query={folder}>
          {({ entries, truncated }) => (
            <>
              {truncated && <Note tone="warn">Only the first {count(entries.length)} entries are listed.</Note>}
              {entries.length > 0 ? (
                <Entries entries={entries} writable={writable} compact={compact} onOpen={onOpen} />
              ) : (
                <p className="muted">This folder is empty.</p>
              )}
            </>
          )}
        </Loaded>
      )}
    </div>
  );
}

function DropZone({ folder }: { folder: string }) {
  const picker = useRef<HTMLInputElement>(null);
  const [over, setOver] = useState(false);
  const take = (files: FileList | null) => [...(files ?? [])].forEach((file) => send(folder, file));
  const dragged = (event: DragEvent) => {
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer.files);
  };
  return (
    <div className={`drop-zone ${over ? "over" : ""}`} onDragOver={dragged} onDragLeave={dragged} onDrop={dragged}>
      <Upload size={18} aria-hidden />
      <span>Drop files here, or</span>
      <Button small onClick={() => picker.current?.click()}>
        Choose files
      </Button>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={(event) => {
          take(event.target.files);
          event.target.value = "";
        }}
      />
    </div>
  );
}

function TransferLine({ transfer }: { transfer: Transfer }) {
  const { folder, file, fraction, error, exists } = transfer;
  const cancel = (
    <IconButton icon={X} label={`${error ? "Dismiss" : "Cancel"} ${file.name}`} onClick={() => forget(transfer)} />
  );
  const again = () => {
    forget(transfer);
    send(folder, file, exists);
  };
  if (error) {
    return (
      <Note
        tone="bad"
        action={
          <>
            <Button small onClick={again}>
              {exists ? "Replace it" : "Try again"}
            </Button>
            {cancel}
          </>
        }
      >
        <strong>{file.name}</strong>: {error}
      </Note>
    );
  }
  return (
    <div className="row">
      <span className="grow clip">{file.name}</span>
      <progress className="grow" aria-label={`Uploading ${file.name}`} value={fraction} />
      <small>
        {bytes(fraction * file.size)} of {bytes(file.size)}
      </small>
      {cancel}
    </div>
  );
}

function Entries({
  entries,
  writable,
  compact,
  onOpen,
}: Pick<FilesProps, "compact" | "onOpen"> & { entries: FileEntry[]; writable: boolean }) {
  const name = (entry: FileEntry) => (
    <div className="row file-name">
      {entry.folder ? <Folder size={14} aria-hidden /> : <File size={14} aria-hidden />}
      {entry.folder ? (
        <button type="button" className="link" onClick={() => onOpen(entry.path)}>
          {entry.name}
        </button>
      ) : (
        entry.name
      )}
    </div>
  );
  const actions = ({ name, path, folder }: FileEntry) => {
    const remove = () =>
      confirm(
        `Delete ${name}?`,
        "Rows already loaded from it stay in their tables until a full refresh.",
        "Delete",
        () => change("deleteFile", { path }),
      );
    return (
      <>
        {!folder && (
          <IconButton
            icon={Download}
            label={`Download ${name}`}
            onClick={() => download(urlOf("downloadFile", { path }))}
          />
        )}
        {writable && <IconButton icon={Trash2} label={`Delete ${name}`} onClick={remove} />}
      </>
    );
  };
  return (
    <List
      label="Files"
      rows={entries}
      columns={[
        { title: "Name", cell: name },
        { title: "Size", kind: "number", cell: ({ folder, size }) => !folder && bytes(size) },
        ...(compact ? [] : [{ title: "Modified", cell: ({ modified }: FileEntry) => <When at={modified} /> }]),
        { title: "Actions", kind: "actions", cell: actions },
      ]}
    />
  );
}
