import { expect, test } from "vitest";
import { localPath } from "./paths";

test.each([
  ["/notebooks/1?a=b", "/notebooks/1?a=b"],
  [null, "/"],
  ["//elsewhere.invalid/x", "/"],
  ["/\\elsewhere.invalid", "/"],
  ["/.//elsewhere.invalid", "/"],
  ["javascript:alert(1)", "/"],
])("after signing in, %s leads to %s", (next, path) => {
  expect(localPath(next, "http://127.0.0.1:8480")).toBe(path);
});
