// A cell's chart as an ECharts option.
import { compact, count } from "../ui/format";
import type { ChartData, ChartSpec } from "./chartSpec";
import { axisStyle, baseOption, tooltip, type Palette } from "./plotStyle";

export function chartOption(spec: ChartSpec, { axis, series, stacked }: ChartData, palette: Palette) {
  const position = (x: string | number) =>
    axis === "time"
      ? new Date(x)
          .toISOString()
          .replace("T", " ")
          .replace(/( 00:00:00)?\.000Z$|Z$/, "")
      : String(x);
  const across = axisStyle(palette, axis === "time" ? { day: "{MMM} {d}", month: "{MMM}" } : undefined);
  return {
    ...baseOption(palette),
    grid: { left: 16, right: 24, top: series.length > 1 ? 40 : 16, bottom: 10, outerBoundsMode: "same" },
    legend: {
      show: series.length > 1,
      type: "scroll",
      top: 6,
      icon: "circle",
      itemWidth: 9,
      textStyle: { color: palette.text },
    },
    tooltip: tooltip(spec.kind === "scatter" ? "item" : "axis", (points) => [
      position(points[0]?.value[0] ?? ""),
      points.map(({ seriesName, color, value }) => ({
        label: seriesName,
        color,
        value: value[1] === null ? "NULL" : count(value[1]),
      })),
    ]),
    xAxis: {
      type: axis,
      scale: true,
      ...(axis === "value" && { name: spec.x, nameLocation: "middle", nameGap: 26 }),
      ...across,
      splitLine: { show: false },
    },
    yAxis: {
      type: "value",
      scale: spec.kind === "scatter",
      ...axisStyle(palette, (value) => (Math.abs(value) < 1e6 ? count(value) : compact(value))),
    },
    series: series.map(({ name, points }) => ({
      name,
      data: points,
      type: spec.kind === "area" ? "line" : spec.kind,
      stack: stacked ? "total" : undefined,
      areaStyle: spec.kind === "area" ? { opacity: stacked ? 0.45 : 0.18 } : undefined,
      symbol: "circle",
      symbolSize: spec.kind === "scatter" ? 7 : 5,
      showSymbol: points.length < (stacked ? 2 : 40),
      barMaxWidth: 48,
      large: !stacked,
    })),
  };
}
