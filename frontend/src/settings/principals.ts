// Who a share or a grant is for: "user:NAME", "group:NAME" or "everyone".
import { useApi } from "../api/queries";

export function principalName(principal: string): string {
  if (principal === "everyone") return "Everyone";
  return principal.replace(/^user:/, "").replace(/^group:(.*)/, "$1 (group)");
}

export function usePrincipals(): [principal: string, name: string][] {
  const users = useApi("listUsers", {}).data ?? [];
  const groups = useApi("listGroups", {}).data ?? [];
  const all = [
    ...users.filter((user) => !user.disabled).map(({ name }) => `user:${name}`),
    ...groups.map(({ name }) => `group:${name}`),
    "everyone",
  ];
  return all.map((principal) => [principal, principalName(principal)]);
}
