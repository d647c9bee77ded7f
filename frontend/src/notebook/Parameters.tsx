import { change } from "../api/queries";
import { ClusterChoice, OtherParameters, readParameters } from "../pipeline/ClusterChoice";
import { Button } from "../ui/Button";
import { Field, Form, type FormValues } from "../ui/Form";
import { Note } from "../ui/Status";
import { attempt, toast } from "../ui/toast";
import { useAllowed, useNotebook, useView } from "./context";

/** The ${keys} that SQL uses and does not SET itself. */
function keysUsed(sql: string): string[] {
  const set = [...sql.matchAll(/^\s*set\s+([\w.]+)\s*=/gim)].map(([, key]) => key);
  return [...new Set([...sql.matchAll(/\$\{([\w.]+)\}/g)].map(([, key = ""]) => key))].filter(
    (key) => !set.includes(key),
  );
}

export function Parameters() {
  const { session } = useNotebook();
  const { settings, order, cells } = useView(({ settings, order, cells, edition }) => ({
    settings,
    order,
    cells,
    edition,
  }));
  const canEdit = useAllowed("edit");
  const sql = order.filter((cell) => cells[cell]?.language === "sql").map((cell) => session.text(cell).text);
  const unset = keysUsed(sql.join("\n")).filter((key) => !Object.hasOwn(settings.parameters ?? {}, key));
  const addUnset = () => {
    const parameters = { ...settings.parameters, ...Object.fromEntries(unset.map((key) => [key, ""])) };
    attempt(change("changeNotebook", { notebook: session.id, settings: { ...settings, parameters } }));
  };
  const submit = async (form: FormValues) => {
    const changed = {
      pipeline: form.text("pipeline"),
      catalog: form.text("catalog"),
      schema: form.text("schema"),
      parameters: readParameters(form),
    };
    await change("changeNotebook", { notebook: session.id, settings: { ...settings, ...changed } });
    toast("Parameters saved");
  };
  return (
    <fieldset className="padded" disabled={!canEdit}>
      <Form key={JSON.stringify(settings)} action="Save" submit={submit}>
        <div>
          <h2>Parameters</h2>
          <p className="muted">
            Read them as <code>{"${name}"}</code> in SQL and with <code>spark.conf.get</code> in Python. A schedule can
            give its own values.
          </p>
        </div>
        {unset.length > 0 && (
          <Note
            tone="warn"
            action={
              <Button small onClick={addUnset}>
                Add
              </Button>
            }
          >
            Used in cells but not set: <code>{unset.join(", ")}</code>
          </Note>
        )}
        <OtherParameters parameters={settings.parameters} />
        <ClusterChoice parameters={settings.parameters} />
        <h2>Where it writes</h2>
        <div className="row">
          <Field label="Catalog" name="catalog" defaultValue={settings.catalog} placeholder="spark_catalog" />
          <Field label="Schema" name="schema" defaultValue={settings.schema} placeholder="default" />
        </div>
        <Field
          label="Pipeline name"
          name="pipeline"
          defaultValue={settings.pipeline}
          required
          hint="Tables and history belong to this name. Under a new one the pipeline starts afresh, and cannot write the old name’s tables."
        />
      </Form>
    </fieldset>
  );
}
