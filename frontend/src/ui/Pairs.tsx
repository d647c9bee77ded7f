import { Plus, X } from "lucide-react";
import { useState } from "react";
import { Button, IconButton } from "./Button";
import type { FormValues } from "./Form";

/** Form fields for parameters. readPairs gives back what they hold. */
export function Pairs({ initial = {} }: { initial?: Record<string, string> }) {
  const [rows, setRows] = useState(() => Object.entries(initial).map(([key, value], id) => ({ id, key, value })));
  const add = () => setRows([...rows, { id: (rows.at(-1)?.id ?? 0) + 1, key: "", value: "" }]);
  return (
    <div className="stack tight">
      {rows.map(({ id, key, value }) => (
        <div className="row" key={id}>
          <input
            className="mono grow"
            name="key"
            aria-label="Parameter name"
            placeholder="name"
            defaultValue={key}
            autoFocus={!key}
            required
          />
          <input
            className="mono grow"
            name="value"
            aria-label={`Value of ${key || "the new parameter"}`}
            placeholder="value"
            defaultValue={value}
          />
          <IconButton
            icon={X}
            label={`Remove ${key || "the new parameter"}`}
            onClick={() => setRows(rows.filter((row) => row.id !== id))}
          />
        </div>
      ))}
      <div>
        <Button small icon={Plus} onClick={add}>
          Add parameter
        </Button>
      </div>
    </div>
  );
}

export function readPairs(values: FormValues): Record<string, string> {
  const keys = values.all("key").map((key) => key.trim());
  const repeated = keys.find((key, index) => keys.indexOf(key) !== index);
  if (repeated !== undefined) throw new Error(`The parameter ${repeated} is given twice.`);
  const texts = values.all("value");
  return Object.fromEntries(keys.map((key, index) => [key, texts[index] ?? ""]));
}
