// A rule's history as an ECharts option: failures as bars, with the rows written in a strip below them.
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
    point?.ruleChanged || point?.queryChanged
      ? [{ xAxis: index, name: point.ruleChanged ? "rule changed" : "query changed" }]
      : [],
  );
  const spotless = bars.every(({ value }) => value === null);
  const categories = {
    type: "category",
    data: slots.map(({ at }) => slotLabel(at, bucket)),
    ...axisStyle(palette),
    splitLine: { show: false },
    // Shaded areas snap to ticks, so every slot needs one.
    axisTick: { show: false, interval: 0 },
  };
  const markArea = {
    silent: true,
    itemStyle: { color: palette.shade, opacity: 0.7 },
    data: gapsIn(slots).map(([first, last]) => [{ xAxis: first }, { xAxis: last }]),
  };
  const title = { nameGap: 9, nameTextStyle: { color: palette.text, fontSize: 10, align: "left" } };
  return {
    ...baseOption(palette),
    grid: [
      { left: 52, right: 20, top: 22, bottom: 82, outerBoundsMode: "none" },
      { left: 52, right: 20, height: 30, bottom: 26, outerBoundsMode: "none" },
    ],
    axisPointer: { link: [{ xAxisIndex: "all" }] },
    tooltip: {
      ...tooltip("axis", ([first]) => {
        const slot = slots[first?.dataIndex ?? 0]!;
        return [slotLabel(slot.at, bucket), describe(slot.point)];
      }),
      axisPointer: { type: "shadow" },
    },
    xAxis: [
      { ...categories, axisLabel: { show: false } },
      { ...categories, gridIndex: 1 },
    ],
    yAxis: [
      {
        ...(spotless && { min: 0, max: 1, name: "No failures" }),
        splitNumber: 3,
        minInterval: measure === "rate" ? 0 : 1,
        ...axisStyle(palette, (value) => (measure === "rate" ? `${value}%` : compact(value))),
        ...title,
      },
      {
        gridIndex: 1,
        name: "Rows written",
        max: ({ max }: { max: number }) => Math.ceil(Number((max * 1.05).toPrecision(2))) || 1,
        interval: Number.MAX_SAFE_INTEGER,
        ...axisStyle(palette, compact),
        ...title,
        splitLine: { show: false },
      },
    ],
    series: [
      {
        type: "bar",
        data: bars,
        barMaxWidth: 26,
        barMinWidth: 2,
        barMinHeight: 2,
        itemStyle: { borderRadius: [2, 2, 0, 0] },
        markArea: {
          ...markArea,
          label: {
            show: slots.length <= 40,
            formatter: "no update",
            position: "inside",
            rotate: 90,
            color: palette.text,
            fontSize: 10,
          },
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
        type: "bar",
        xAxisIndex: 1,
        yAxisIndex: 1,
        data: slots.map(({ point }) => (point ? Math.min(point.written, mostWritten) : null)),
        color: palette.written,
        barMaxWidth: 26,
        markArea,
      },
    ],
  };
}
