import type { Role } from "./contract";

const ranks: Role[] = ["view", "run", "edit", "own"];

export function allows(role: Role, needed: Role): boolean {
  return ranks.indexOf(role) >= ranks.indexOf(needed);
}

export const roleNames: Record<Role, string> = { view: "Can view", run: "Can run", edit: "Can edit", own: "Owner" };
