import { expect, test } from "vitest";
import type { Content } from "../api/contract";
import { differences } from "./difference";
import { headingsOf } from "./headings";

function content(cells: Record<string, string>, parameters = {}): Content {
  return {
    settings: { pipeline: "p", parameters },
    cells: Object.entries(cells).map(([id, text]) => ({ id, text, language: "sql", version: 0 })),
  };
}

test("differences name each change and show its lines", () => {
  const found = differences(
    content({ a: "select\n1", b: "gone", c: "same" }),
    content({ c: "same", a: "select\n2", d: "new" }, { day: "1" }),
  );
  expect(found.map(({ title }) => title)).toEqual([
    "Parameters changed",
    "Cell 2: text changed",
    "Cell 3 added",
    "Cell 2 deleted",
    "Cells were reordered",
  ]);
  expect(found[1]?.lines.map(({ sign, text }) => sign + text)).toEqual([" select", "-1", "+2"]);
});

test("a comment in a code fence is no heading", () => {
  expect(headingsOf("# One\n```\n# comment\n```\n## *Two*")).toEqual([
    { depth: 1, text: "One" },
    { depth: 2, text: "Two" },
  ]);
});
