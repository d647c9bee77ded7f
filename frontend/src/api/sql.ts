// Names and strings inside the Spark SQL that the page writes.
import type { TableName } from "./contract";

export function quoteName(name: string): string {
  return /^[a-z_]\w*$/i.test(name) ? name : "`" + name.replaceAll("`", "``") + "`";
}

export function tableSql(table: TableName): string {
  return [table.catalog, table.schema, table.name].map(quoteName).join(".");
}

export function quoteString(text: string): string {
  return "'" + text.replace(/[\\']/g, "\\$&") + "'";
}

/** Splits a dotted name whose parts may stand in backticks. */
export function splitName(name: string): string[] {
  const parts = name.match(/`(?:[^`]|``)*`|[^.]+/g) ?? [];
  return parts.map((part) => (part.startsWith("`") ? part.slice(1, -1).replaceAll("``", "`") : part));
}
