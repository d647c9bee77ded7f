// Values as the server sends them, with Spark's spelling of their types. Big integers and decimals arrive as strings
// and are never passed through a double, except to be drawn in a chart.

export const isNumeric = (type: string) => /^(tinyint|smallint|int$|bigint|float|double|decimal)/.test(type);
export const isTemporal = (type: string) => /^(date|timestamp)/.test(type);
export const isNested = (type: string) => /^(array|struct|map)</.test(type);

/** Splits what stands between a nested type's angle brackets at its own commas. */
function innerTypes(type: string): string[] {
  const parts = [""];
  let depth = 0;
  for (const letter of type.slice(type.indexOf("<") + 1, -1)) {
    if ("<(".includes(letter)) depth++;
    if (">)".includes(letter)) depth--;
    if (letter === "," && depth === 0) parts.push("");
    else parts[parts.length - 1] += letter;
  }
  return parts;
}

function structMembers(value: Record<string, unknown>, type: string): [name: string, type: string][] {
  const fields = innerTypes(type).map((field): [string, string] => {
    const colon = field.indexOf(":");
    return [field.slice(0, colon), field.slice(colon + 1)];
  });
  // The type gives the order, which an object loses for names such as "1". It cannot be split when a name holds punctuation.
  const names = Object.keys(value);
  const matches = fields.length === names.length && fields.every(([name]) => Object.hasOwn(value, name));
  return matches ? fields : names.map((name) => [name, ""]);
}

function members(value: object, type: string, indent?: string): string[] {
  const inner = innerTypes(type);
  if (!Array.isArray(value)) {
    const struct = value as Record<string, unknown>;
    return structMembers(struct, type).map(([name, field]) => `${name}: ${nestedText(struct[name], field, indent)}`);
  }
  if (!type.startsWith("map<")) return value.map((element) => nestedText(element, inner[0] ?? "", indent));
  return (value as [unknown, unknown][]).map(
    ([key, entry]) => `${nestedText(key, inner[0] ?? "", indent)} → ${nestedText(entry, inner[1] ?? "", indent)}`,
  );
}

function nestedText(value: unknown, type: string, indent?: string): string {
  if (typeof value === "string" && !isNumeric(type)) return JSON.stringify(value);
  return valueText(value, type, indent);
}

/** A value as text. With an indent, even an empty one, nested values take a line for each member. */
export function valueText(value: unknown, type: string, indent?: string): string {
  if (value === null || value === undefined) return "NULL";
  if (typeof value === "number" && /^(double|float)$/.test(type) && Number.isInteger(value) && Math.abs(value) < 1e21) {
    return Object.is(value, -0) ? "-0.0" : value.toFixed(1);
  }
  if (typeof value === "string" && type.startsWith("timestamp")) return value.replace(/(\.\d*?[1-9])0+$|\.0+$/, "$1");
  if (typeof value !== "object") return typeof value === "string" ? value : JSON.stringify(value);
  const [open, close] = Array.isArray(value) && !type.startsWith("map<") ? "[]" : "{}";
  const parts = members(value, type, indent === undefined ? undefined : `${indent}  `);
  if (indent === undefined || parts.length === 0) return `${open}${parts.join(", ")}${close}`;
  return `${open}\n${parts.map((part) => `${indent}  ${part}`).join(",\n")}\n${indent}${close}`;
}

const decimalDigits = 38;

function scaled(text: string): bigint {
  const [whole = "", fraction = ""] = text.split(".");
  return BigInt(whole + fraction.padEnd(decimalDigits, "0"));
}

function sortKey(value: unknown, type: string): bigint | number | string {
  if (!isNumeric(type)) return valueText(value, type);
  const text = String(value);
  return /^(double|float)$/.test(type) || /e/i.test(text) ? Number(value) : scaled(text);
}

export interface Sort {
  column: number;
  descending: boolean;
}

/** Sorts as the server does: NaN above every number, and NULLs last in both directions. */
export function sortRows(rows: unknown[][], type: string, { column, descending }: Sort): unknown[][] {
  const present = rows.filter((row) => row[column] !== null).map((row) => ({ row, key: sortKey(row[column], type) }));
  present.sort((a, b) => {
    const order =
      Number(Number.isNaN(a.key)) - Number(Number.isNaN(b.key)) || Number(a.key > b.key) - Number(a.key < b.key);
    return descending ? -order : order;
  });
  return [...present.map(({ row }) => row), ...rows.filter((row) => row[column] === null)];
}
