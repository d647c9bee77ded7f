import { expect, test } from "vitest";
import { toCsv } from "./csv";
import { sortRows, valueText } from "./values";

test.each([
  [null, "int", "NULL"],
  ["9007199254740993", "bigint", "9007199254740993"],
  ["120.50", "decimal(10,2)", "120.50"],
  [3, "double", "3.0"],
  [true, "boolean", "true"],
  ["2024-01-31 08:15:30.120000", "timestamp", "2024-01-31 08:15:30.12"],
  ["2024-01-31 08:15:30.000000", "timestamp_ntz", "2024-01-31 08:15:30"],
  [["a, b", null, "NULL"], "array<string>", '["a, b", NULL, "NULL"]'],
  [[["k", ["1.50"]]], "map<string,array<decimal(3,2)>>", '{"k" → [1.50]}'],
  [{ b: 1, "1": { c: "x" } }, "struct<b:int,1:struct<c:string>>", '{b: 1, 1: {c: "x"}}'],
  [{ "a,b": 1 }, "struct<a,b:int>", "{a,b: 1}"],
])("%j of type %s reads %s", (value, type, text) => {
  expect(valueText(value, type)).toBe(text);
});

test("an indent gives each member a line", () => {
  expect(valueText({ a: [1], b: [] }, "struct<a:array<int>,b:array<int>>", "")).toBe(
    "{\n  a: [\n    1\n  ],\n  b: []\n}",
  );
});

test.each([
  ["bigint", ["9007199254740993", 10, null, "9007199254740992", -2], [-2, 10, "9007199254740992", "9007199254740993"]],
  ["decimal(4,2)", ["-0.50", "10.00", null, "9.99", "-1.00"], ["-1.00", "-0.50", "9.99", "10.00"]],
  ["double", ["NaN", 1e-7, null, "Infinity", "-Infinity"], ["-Infinity", 1e-7, "Infinity", "NaN"]],
])("%s sorts exactly, with NULL last both ways", (type, values, sorted) => {
  const rows = values.map((value) => [value]);
  expect(sortRows(rows, type, { column: 0, descending: false }).flat()).toEqual([...sorted, null]);
  expect(sortRows(rows, type, { column: 0, descending: true }).flat()).toEqual([...sorted.toReversed(), null]);
});

test("CSV keeps formulas as text, numbers as numbers, and NULL apart from empty text", () => {
  const columns = [
    { name: "=name", type: "string" },
    { name: "n", type: "int" },
  ];
  const rows = [
    ["=1+1", -1],
    ["", null],
    [' @x,"y"', 2],
  ];
  expect(toCsv(columns, rows)).toBe(`'=name,n\r\n'=1+1,-1\r\n"",\r\n"' @x,""y""",2\r\n`);
});
