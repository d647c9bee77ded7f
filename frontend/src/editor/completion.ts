// Completion: names from the analyzer, paths from the volumes and, in Python, the cell's own names.
import { autocompletion, type CompletionSource } from "@codemirror/autocomplete";
import { globalCompletion, localCompletionSource } from "@codemirror/lang-python";
import type { Extension } from "@codemirror/state";
import { call } from "../api/client";
import type { Completions, Language } from "../api/contract";

export type Complete = (text: string, offset: number) => Promise<Completions>;

const ranks: Record<string, number> = { column: 3, table: 2, schema: 1, catalog: 1, function: -1 };

/** What must stand before the cursor for the list to open unasked. */
const openers = { sql: /(\b[a-z_]\w*|[a-z_`]\w*\.)$/i, python: /(\b[a-z_]\w*\.?|[)\]]\.|[([,=]\s*["'])$/i };

const volumePath = /["'`]\/(V[^"'`]*)?$/;

function names(complete: Complete, opener: RegExp): CompletionSource {
  return async (context) => {
    if (context.matchBefore(volumePath) || (!context.explicit && !context.matchBefore(opener))) return null;
    const found = await complete(context.state.doc.toString(), context.pos).catch(() => null);
    if (!found) return null;
    const options = found.options.map(({ label, kind, detail }) => ({ label, detail, type: kind, boost: ranks[kind] }));
    return { from: found.from, options, validFor: /^\w*$/ };
  };
}

const paths: CompletionSource = async (context) => {
  const typed = context.matchBefore(volumePath);
  if (!typed) return null;
  const folder = /^.(\/Volumes(?:\/[^/]+){3,})\//.exec(typed.text)?.[1];
  try {
    if (!folder) {
      const volumes = await call("listVolumes", {});
      return { from: typed.from + 1, options: volumes.map(({ path }) => ({ label: path, type: "path" })) };
    }
    const { entries } = await call("listFiles", { path: folder });
    const options = entries.map(({ name }) => ({ label: name, type: "path" }));
    return { from: typed.from + folder.length + 2, options, validFor: /^[^/"'`]*$/ };
  } catch {
    // A folder that is missing or not ours has nothing to offer.
    return null;
  }
};

export function completion(language: Exclude<Language, "markdown">, complete: Complete): Extension {
  const own = language === "python" ? [localCompletionSource, globalCompletion] : [];
  return autocompletion({ override: [names(complete, openers[language]), paths, ...own] });
}
