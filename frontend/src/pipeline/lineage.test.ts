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

test.each([1, 2, 5])("with %i in a row, edges run down and pass behind no box", (perRow) => {
  const { boxes, links } = layOut(
    [...datasets, dataset("late", "constructor", {}), dataset("apart", "/files", {})],
    perRow,
  );
  expect(links).toHaveLength(5);
  for (const { position } of boxes) {
    expect(
      boxes.filter((box) => box.position.y + box.height > position.y && box.position.y <= position.y).length,
    ).toBeLessThanOrEqual(perRow);
  }
  for (const { route } of links) {
    const heights = route.map(({ y }) => y);
    expect(heights).toEqual(heights.toSorted((a, b) => a - b));
    for (const { x, y } of route.slice(2, -2)) {
      const covering = boxes.filter(
        ({ position, width, height }) =>
          x >= position.x && x <= position.x + width && y >= position.y && y <= position.y + height,
      );
      expect(covering).toEqual([]);
    }
  }
});

test("a cycle is drawn without the edge that closes it", () => {
  expect(layOut([dataset("a", "b", {}), dataset("b", "a", {})], 2).links).toMatchObject([{ from: "a", to: "b" }]);
});
