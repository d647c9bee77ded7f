import { Copy, Download, File, Folder, FolderPlus, Trash2 } from "lucide-react";
import { Fragment } from "react";
import { hasCode, urlOf } from "../api/client";
import type { FileEntry } from "../api/contract";
import { change, useApi } from "../api/queries";
import { Button, IconButton } from "../ui/Button";
import { confirm, openForm } from "../ui/Dialog";
import { download } from "../ui/download";
import { Field } from "../ui/Form";
import { bytes, count } from "../ui/format";
import { List } from "../ui/Page";
import { Loaded, Note, When } from "../ui/Status";
import { copy } from "../ui/toast";
import { Uploader, type CellOffer } from "./Uploader";

interface FilesProps {
  path: string;
  compact?: boolean;
  onOpen: (path: string) => void;
  offer?: CellOffer;
}

/** The parts of a path that name its volume: "", "Volumes", catalog, schema and name. */
const volumeParts = 5;

export function Files({ path, compact, onOpen, offer }: FilesProps) {
  const folder = useApi("listFiles", { path });
  const parts = path.split("/");
  const volume = parts.slice(0, volumeParts).join("/");
  const writable =
    useApi("listVolumes", {}).data?.some((candidate) => candidate.path === volume && candidate.writable) ?? false;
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
      {writable && <Uploader folder={path} offer={offer} />}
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
        <IconButton icon={Copy} label={`Copy the path of ${name}`} onClick={() => copy(path)} />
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
