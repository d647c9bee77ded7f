import type { LucideIcon } from "lucide-react";
import type { KeyboardEvent } from "react";

interface Tab<T> {
  value: T;
  label: string;
  icon?: LucideIcon;
  count?: number;
}

interface TabsProps<T> {
  label: string;
  tabs: readonly Tab<T>[];
  value: T;
  onChange: (value: T) => void;
  /** Draws a compact switch, for a setting and not a change of view. */
  segmented?: boolean;
}

export function Tabs<T extends string>({ label, tabs, value, onChange, segmented }: TabsProps<T>) {
  const step = (event: KeyboardEvent<HTMLElement>, index: number) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    const next = (index + move + tabs.length) % tabs.length;
    onChange(tabs[next]!.value);
    (event.currentTarget.parentElement?.children[next] as HTMLElement).focus();
  };
  return (
    <div className={segmented ? "segmented" : "tabs"} role={segmented ? "radiogroup" : "tablist"} aria-label={label}>
      {tabs.map((tab, index) => {
        const chosen = tab.value === value;
        return (
          <button
            key={tab.value}
            type="button"
            {...(segmented ? { role: "radio", "aria-checked": chosen } : { role: "tab", "aria-selected": chosen })}
            className={chosen ? "chosen" : ""}
            title={tab.icon && tab.label}
            tabIndex={chosen ? 0 : -1}
            onClick={() => onChange(tab.value)}
            onKeyDown={(event) => step(event, index)}
          >
            {tab.icon && <tab.icon size={14} aria-hidden />}
            <span className="tab-label">{tab.label}</span>
            {!!tab.count && <span className="tab-count">{tab.count}</span>}
          </button>
        );
      })}
    </div>
  );
}
