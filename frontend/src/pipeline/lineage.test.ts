import { expect, test } from "vitest";
import type { Dataset } from "../api/contract";
import { layOut } from "./layout";
import { edgeId, lineageOf } from "./lineage";

function dataset(name: string, input: string, columns: Record<string, string[]>): Dataset {
  const described = Object.entries(columns).map(([column, from]) => ({
    name: column,
    type: "int",
    from: from.map((origin) => ({ dataset: input, column: origin })),
  }));
  return {
    name,
    fullName: name,
    kind: "MATERIALIZED VIEW",
    cells: [],
    inputs: [input],
    sources: [],
    rules: [],
    columns: described,
  };
}

const datasets = [
  dataset("silver", "constructor", { total: ["price", "quantity"], unit: ["price"] }),
  dataset("gold", "silver", { revenue: ["total"] }),
  dataset("prices", "silver", { highest: ["unit"] }),
];

test("lineage runs up and down, and leaves out siblings", () => {
  const { columns, edges } = lineageOf(datasets, { dataset: "silver", column: "total" });
  expect([...columns]).toEqual([
    ["silver", ["total"]],
    ["constructor", ["price", "quantity"]],
    ["gold", ["revenue"]],
  ]);
  expect([...edges]).toEqual([edgeId("constructor", "silver"), edgeId("silver", "gold")]);
});

test("every dataset is laid out below what it reads, whatever its name", () => {
  const { boxes, links } = layOut(datasets);
  const top = (id: string) => boxes.find((box) => box.id === id)!.position.y;
  expect(links).toHaveLength(3);
  for (const [from, to] of links) expect(top(from)).toBeLessThan(top(to));
});
