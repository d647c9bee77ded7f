// Choices that stay with the browser.
import { useSyncExternalStore } from "react";
import { create } from "zustand";
import { persist } from "zustand/middleware";

interface Preferences {
  theme: "system" | "light" | "dark";
  development: boolean;
  panelOpen: boolean;
  /** The side panel's share of the window's width. */
  panelShare: number;
}

export const usePreferences = create<Preferences>()(
  persist((): Preferences => ({ theme: "system", development: true, panelOpen: true, panelShare: 0.33 }), {
    name: "tarn.preferences",
  }),
);

const systemDark = matchMedia("(prefers-color-scheme: dark)");

function watchSystem(changed: () => void) {
  systemDark.addEventListener("change", changed);
  return () => systemDark.removeEventListener("change", changed);
}

export function useTheme(): "light" | "dark" {
  const chosen = usePreferences((state) => state.theme);
  const dark = useSyncExternalStore(watchSystem, () => systemDark.matches);
  if (chosen !== "system") return chosen;
  return dark ? "dark" : "light";
}
