import type { Page } from "@playwright/test";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { button, expect, test } from "./fixtures";

/** Opens a screen of the settings and its form, and fills in some fields. */
async function begin(page: Page, screen: string, form: string, fields: Record<string, string>) {
  await page.getByRole("navigation", { name: "Settings" }).getByRole("link", { name: screen }).click();
  await button(page, form).click();
  for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
}

test.beforeEach(({ page }) => page.goto("/settings"));

test("a grant to a group reaches its member until it is withdrawn, and is audited", async ({ page, invite }) => {
  const guest = await invite("analyst");
  const status = async () => (await guest.request.get("/api/v1/tables/bookshop/shop/books")).status();
  await begin(page, "Groups", "New group", { Name: "analysts" });
  await page.getByLabel("analyst", { exact: true }).check();
  await button(page, "Save").click();
  await expect(page.getByRole("table", { name: "Groups" })).toContainText("analysts");
  await begin(page, "Grants", "New grant", { Name: "bookshop.shop" });
  await page.getByLabel("To", { exact: true }).selectOption("analysts (group)");
  await button(page, "Grant").click();
  await expect.poll(status).toBe(200);
  await button(page.getByRole("row", { name: "analysts" }), "Withdraw").click();
  await button(page.getByRole("dialog"), "Withdraw").click();
  await expect.poll(status).toBe(403);
  await page.getByRole("link", { name: "Audit log" }).click();
  await expect(page.getByRole("table", { name: "Audit log" })).toContainText("Delete grant");
});

test("a token works until it is revoked, and a secret is masked", async ({ page, playwright, baseURL }) => {
  await begin(page, "Secrets", "New secret", { Scope: "crm", Key: "key", Value: "not to be seen" });
  await button(page, "Save").click();
  await expect(page.getByRole("table", { name: "Secrets" })).toContainText("crm");
  await begin(page, "API tokens", "New token", { Label: "nightly job" });
  await button(page, "Create").click();
  const extraHTTPHeaders = { Authorization: `Bearer ${await page.getByRole("dialog").locator("pre").innerText()}` };
  const script = await playwright.request.newContext({ baseURL, extraHTTPHeaders, storageState: undefined });
  const ask = () => script.post("/api/v1/query", { data: { sql: "SELECT secret('crm', 'key') AS s" } });
  expect(await (await ask()).text()).toContain("[REDACTED]");
  await button(page, "Close").click();
  await button(page, "Revoke").click();
  await button(page.getByRole("dialog"), "Revoke").click();
  await expect.poll(async () => (await ask()).status()).toBe(401);
});

test("a destination gets a test alert", async ({ page }) => {
  const receiver = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
  try {
    await once(receiver, "listening");
    const address = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/hook`;
    await begin(page, "Alert destinations", "New destination", { Name: "On call", "Webhook address": address });
    await button(page, "Add").click();
    await button(page, "Send a test").click();
    await expect(page.getByText("On call accepted the test alert")).toBeVisible();
    await button(page, "Remove On call").click();
    await button(page, "Remove").click();
    await expect(page.getByText("No destinations")).toBeVisible();
  } finally {
    receiver.close();
  }
});
