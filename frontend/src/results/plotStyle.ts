// The look that all charts share. ECharts computes with colours, so it cannot be given CSS variables.
import { useTheme } from "../ui/preferences";

const palettes = {
  light: {
    text: "#59666f",
    line: "#e2e6e9",
    shade: "#f1f3f5",
    neutral: "#aab5bd",
    written: "#b9cfe6",
    bad: "#d1392e",
    mark: "#7236b8",
    series: ["#3aa3ad", "#e08a1e", "#7a5bd6", "#d1508a", "#3f9b4f", "#3b7be0", "#a9763c", "#7d8a93"],
  },
  dark: {
    text: "#9aa8b2",
    line: "#28333b",
    shade: "#1e272e",
    neutral: "#5a6a75",
    written: "#35506d",
    bad: "#ff7d71",
    mark: "#c9a2fb",
    series: ["#3fb5c1", "#efad52", "#a78bfa", "#f07cb0", "#6ec97f", "#6ea5ff", "#cfa06b", "#9aa8b2"],
  },
};

export type Palette = (typeof palettes)["light"];

export function usePalette(): Palette {
  return palettes[useTheme()];
}

export function baseOption(palette: Palette) {
  return {
    animation: false,
    useUTC: true,
    color: palette.series,
    textStyle: { fontFamily: "Inter Variable, sans-serif" },
  };
}

export function axisStyle(palette: Palette, formatter?: ((value: number) => string) | Record<string, string>) {
  return {
    axisLine: { lineStyle: { color: palette.line } },
    axisTick: { show: false },
    axisLabel: { color: palette.text, fontSize: 11, hideOverlap: true, ...(formatter && { formatter }) },
    nameTextStyle: { color: palette.text, fontSize: 11 },
    splitLine: { lineStyle: { color: palette.line } },
  };
}

export interface TipLine {
  label: string;
  value?: string;
  color?: string;
}

function tipElement(title: string, lines: TipLine[]): HTMLElement {
  const element = (tag: string, text = "") => Object.assign(document.createElement(tag), { textContent: text });
  const box = element("div");
  box.className = "plot-tip";
  box.append(element("strong", title));
  for (const { label, value, color } of lines) {
    const line = box.appendChild(element("div"));
    if (color) line.appendChild(element("i")).style.background = color;
    line.append(element("span", label), element("b", value));
  }
  return box;
}

export interface TipPoint {
  dataIndex: number;
  seriesName: string;
  color: string;
  value: [string | number, number | null];
}

/** A tooltip built from elements. ECharts' own is built from markup, which users' names must stay out of. */
export function tooltip(trigger: "axis" | "item", describe: (points: TipPoint[]) => [title: string, lines: TipLine[]]) {
  return {
    trigger,
    confine: true,
    padding: 0,
    borderWidth: 0,
    backgroundColor: "transparent",
    shadowColor: "transparent",
    transitionDuration: 0,
    formatter: (points: TipPoint | TipPoint[]) => tipElement(...describe([points].flat())),
  };
}
