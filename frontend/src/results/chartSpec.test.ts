import { expect, test } from "vitest";
import { chartData, readSpec, suggestSpec, type ChartSpec } from "./chartSpec";

const columns = [
  { name: "order_id", type: "bigint" },
  { name: "day", type: "date" },
  { name: "shop", type: "string" },
  { name: "amount", type: "decimal(10,2)" },
];
const rows = [
  [1, "2026-01-02", "north", "2.50"],
  [2, "2026-01-01", "north", "1.00"],
  [3, "2026-01-01", "south", null],
];
const spec: ChartSpec = { kind: "bar", x: "shop", y: ["amount"], aggregate: "sum" };

test("the first chart puts time across and passes over ids", () => {
  expect(suggestSpec(columns)).toEqual({ kind: "line", x: "day", y: ["amount"], aggregate: "sum" });
});

test("rows that share an x are combined, and NULL is not zero", () => {
  expect(chartData(spec, columns, rows)).toMatchObject({
    series: [
      {
        points: [
          ["north", 3.5],
          ["south", null],
        ],
      },
    ],
  });
});

test("a colour column gives a series for each value, in time order", () => {
  const [first, second] = [Date.UTC(2026, 0, 1), Date.UTC(2026, 0, 2)];
  expect(chartData({ ...spec, x: "day", color: "shop", aggregate: "count" }, columns, rows)).toMatchObject({
    axis: "time",
    series: [
      {
        name: "north",
        points: [
          [first, 1],
          [second, 1],
        ],
      },
      {
        name: "south",
        points: [
          [first, 1],
          [second, 0],
        ],
      },
    ],
  });
});

test("a column that has gone is named", () => {
  expect(chartData({ ...spec, y: ["total"] }, columns, rows)).toContain("total");
});

test("a saved chart is read with care", () => {
  expect(readSpec({ kind: "pie", x: "shop" })).toBeUndefined();
  expect(readSpec({ kind: "bar", x: "shop", y: [7, "amount"], aggregate: {} })).toEqual(spec);
});

test("stacked series have a point wherever any of them has one", () => {
  const spec = { kind: "area", x: "x", y: ["y"], color: "c", aggregate: "sum" } satisfies Parameters<
    typeof chartData
  >[0];
  const columns = [
    { name: "x", type: "int" },
    { name: "y", type: "int" },
    { name: "c", type: "string" },
  ];
  const data = chartData(spec, columns, [
    [2, 5, "a"],
    [1, 7, "b"],
  ]);
  expect(JSON.stringify(data)).toContain(
    '[{"name":"a","points":[[1,0],[2,5]]},{"name":"b","points":[[1,7],[2,0]]}],"stacked":true',
  );
});
