// A rule's history as an ECharts option: failures as bars, with the rows written as a line beside them.
import type { QualityPoint } from "../api/contract";
import { axisStyle, baseOption, tooltip, type Palette, type TipLine } from "../results/plotStyle";
import { compact, count, percent } from "../ui/format";
import { gapsIn, marksOf, slotLabel, type Bucket, type Slot } from "./timeline";

export type Measure = "failures" | "rate";

function measured({ failed, passed }: QualityPoint, measure: Measure): number | null {
  if (measure === "failures") return failed;
  return failed + passed > 0 ? (100 * failed) / (failed + passed) : null;
}

function describe(point: QualityPoint | undefined): TipLine[] {
  if (!point) return [{ label: "No update read any rows" }];
  return [
    { label: "Failed", value: count(point.failed) },
    { label: "Passed", value: count(point.passed) },
    { label: "Failure rate", value: percent(point.failed, point.failed + point.passed) },
    { label: "Rows written", value: count(point.written) },
    ...[...marksOf(point), ...(point.anomaly ? [point.anomaly] : [])].map((label) => ({ label })),
  ];
}

/** A full refresh reads everything again. Its counts are drawn grey, and are cut off so as not to set the scale. */
function ceiling(slots: Slot[], value: (point: QualityPoint) => number | null): number {
  const usual = slots.reduce(
    (most, { point }) => (point && !point.fullRefresh ? Math.max(most, value(point) ?? 0) : most),
    0,
  );
  return usual || Infinity;
}

export function historyOption(slots: Slot[], bucket: Bucket, measure: Measure, palette: Palette) {
  const highest = measure === "rate" ? Infinity : ceiling(slots, (point) => point.failed);
  const mostWritten = ceiling(slots, (point) => point.written);
  const bars = slots.map(({ point }) => {
    const value = point ? measured(point, measure) : null;
    const color = point?.anomaly ? palette.bad : point?.fullRefresh ? palette.neutral : palette.series[0];
    // Null, and not a height of zero, so that barMinHeight shows only real failures.
    return { value: value ? Math.min(value, highest) : null, itemStyle: { color } };
  });
  const changes = slots.flatMap(({ point }, index) =>
    point?.ruleChanged || point?.queryChanged ? [{ xAxis: index, name: point.ruleChanged ? "rule" : "query" }] : [],
  );
  const empty = bars.every(({ value }) => value === null);
  return {
    ...baseOption(palette),
    grid: { left: 52, right: 52, top: 20, bottom: 26 },
    tooltip: {
      ...tooltip("axis", ([first]) => {
        const slot = slots[first?.dataIndex ?? 0]!;
        return [slotLabel(slot.at, bucket), describe(slot.point)];
      }),
      axisPointer: { type: "shadow" },
    },
    xAxis: {
      type: "category",
      data: slots.map(({ at }) => slotLabel(at, bucket)),
      ...axisStyle(palette),
      splitLine: { show: false },
    },
    yAxis: [
      {
        type: "value",
        min: 0,
        max: empty ? 1 : undefined,
        splitNumber: 3,
        minInterval: measure === "rate" ? 0 : 1,
        ...axisStyle(palette, (value) => (measure === "rate" ? `${value}%` : compact(value))),
      },
      {
        type: "value",
        min: 0,
        splitNumber: 3,
        minInterval: 1,
        ...axisStyle(palette, compact),
        splitLine: { show: false },
      },
    ],
    series: [
      {
        type: "bar",
        data: bars,
        barMaxWidth: 26,
        barMinHeight: 2,
        itemStyle: { borderRadius: [2, 2, 0, 0] },
        markArea: {
          silent: true,
          itemStyle: { color: palette.shade },
          data: gapsIn(slots).map(([first, last]) => [{ xAxis: first }, { xAxis: last }]),
        },
        markLine: {
          silent: true,
          symbol: "none",
          lineStyle: { color: palette.mark },
          label: { formatter: "{b}", color: palette.mark, fontSize: 10 },
          data: changes,
        },
      },
      {
        type: "line",
        yAxisIndex: 1,
        data: slots.map(({ point }) => (point && point.written <= mostWritten ? point.written : null)),
        color: palette.text,
        lineStyle: { width: 1.2, opacity: 0.7 },
        symbol: "circle",
        symbolSize: slots.length > 100 ? 2 : 4,
        showAllSymbol: slots.filter(({ point }) => point).length < 400,
      },
    ],
  };
}
