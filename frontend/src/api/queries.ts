// Cached reads of the API, and changes that refresh them.
import { keepPreviousData, QueryCache, QueryClient, useQuery } from "@tanstack/react-query";
import { call, hasCode, type Answer, type Arguments, type RouteName } from "./client";

export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onError(error, query) {
      // An ended session shows on any route. Asking who we are then leads to the sign-in page.
      if (hasCode(error, "unauthenticated") && query.queryKey[0] !== "getMe") void refresh("getMe");
    },
  }),
  defaultOptions: {
    queries: { networkMode: "always", retry: (count, error) => count < 2 && hasCode(error, "offline") },
  },
});

/** Routes that run a query or whose answers never change. They are not fetched again on their own. */
const costly = new Set<unknown>([
  "getResult",
  "getRevision",
  "query",
  "getViolations",
  "getKeyHistory",
  "backtest",
  "compareTrial",
]);

interface ReadOptions {
  enabled?: boolean;
  /** Milliseconds between repeats. */
  every?: number;
  /** Shows the previous answer while one for new arguments loads. */
  keep?: boolean;
}

export function useApi<N extends RouteName>(name: N, args: Arguments<N>, options: ReadOptions = {}) {
  return useQuery<Answer<N>>({
    queryKey: [name, args],
    queryFn: ({ signal }) => call(name, args, signal),
    enabled: options.enabled,
    refetchInterval: options.every,
    // An old answer of a costly route would stand for seconds as if it were new.
    ...(costly.has(name) && { gcTime: 0 }),
    refetchOnWindowFocus: !costly.has(name),
    placeholderData: options.keep ? keepPreviousData : undefined,
  });
}

export function refresh(...names: RouteName[]): Promise<void> {
  return queryClient.invalidateQueries({ predicate: (query) => names.includes(query.queryKey[0] as RouteName) });
}

/** Calls a route that changes something, then has the lists on the screen fetched again. */
export async function change<N extends RouteName>(name: N, args: Arguments<N>): Promise<Answer<N>> {
  const answer = await call(name, args);
  void queryClient.invalidateQueries({
    predicate: (query) => !costly.has(query.queryKey[0]) && query.meta?.fixed !== true,
  });
  return answer;
}
