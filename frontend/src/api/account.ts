import { createContext, useContext } from "react";
import type { Account } from "./contract";

export const AccountContext = createContext<Account | undefined>(undefined);

/** The signed-in person. Every screen but the sign-in page has one. */
export function useAccount(): Account {
  return useContext(AccountContext)!;
}
