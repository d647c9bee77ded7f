import type { Column } from "../api/contract";
import { isNumeric, valueText } from "./values";

function field(text: string, numeric: boolean): string {
  // A spreadsheet would run text that begins like a formula.
  const safe = !numeric && /^(\s*[=+\-@]|[\t\r])/.test(text) ? `'${text}` : text;
  return safe === "" || /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** CSV for rows that only the page holds. NULL is an empty field, and empty text a quoted one. */
export function toCsv(columns: Column[], rows: unknown[][]): string {
  const header = columns.map(({ name }) => field(name, false));
  const lines = rows.map((row) =>
    columns.map(({ type }, index) => (row[index] === null ? "" : field(valueText(row[index], type), isNumeric(type)))),
  );
  return [header, ...lines].map((fields) => `${fields.join(",")}\r\n`).join("");
}
