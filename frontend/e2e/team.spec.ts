import type { Notebook, Share } from "../src/api/contract";
import {
  button,
  cell,
  editor,
  expect,
  latestUpdate,
  node,
  openNotebook,
  saved,
  send,
  test,
  unreliableNetwork,
  upload,
} from "./fixtures";

test("two people type in one cell, across a reconnect, and end equal", async ({ page, invite }) => {
  const id = await openNotebook(page, "Together", ["-- \n-- "]);
  await send(page, "PUT", `notebooks/${id}/shares`, {
    shares: [{ principal: "everyone", role: "edit" }] satisfies Share[],
  });
  const guest = await invite("editor");
  const network = await unreliableNetwork(guest);
  await guest.goto(`/notebooks/${id}`);
  await editor(page, 1).press("Control+End");
  await editor(guest, 1).press("Control+Home");
  await guest.keyboard.press("End");
  await expect(cell(page, 1).locator(".peer-caret")).toHaveAttribute("data-name", "editor");

  await Promise.all([page.keyboard.type("1111 2222 3333 "), guest.keyboard.type("6666 7777 8888 ")]);
  await network.cut();
  await Promise.all([page.keyboard.type("4444"), guest.keyboard.type("9999")]);
  network.mend();

  const lines = ["-- 6666 7777 8888 9999", "-- 1111 2222 3333 4444"];
  for (const each of [page, guest]) {
    await saved(each);
    await expect(cell(each, 1).locator(".cm-line")).toHaveText(lines);
  }
  const stored = (await (await page.request.get(`/api/v1/notebooks/${id}`)).json()) as Notebook;
  expect(stored.cells[0]?.text).toBe(lines.join("\n"));
});

test("a viewer sees outputs, loses access at once, and keeps a fork", async ({ page, invite }) => {
  const guest = await invite("viewer");
  const id = await openNotebook(page, "Shared", ["SELECT 'for all to see'"]);
  await guest.goto(`/notebooks/${id}`);
  await expect(guest.getByText("This notebook cannot be opened")).toBeVisible();

  await button(page, "Share").click();
  await page.getByLabel("Share with").selectOption("viewer");
  await button(page.getByRole("dialog"), "Share").click();
  await expect(page.getByLabel("Access of viewer")).toHaveValue("view");
  await button(page, "Close").click();
  await guest.reload();
  await button(cell(page, 1), "Run cell").click();
  await expect(cell(guest, 1).getByRole("gridcell")).toHaveText("for all to see");
  await expect(button(guest, "Run pipeline")).toBeHidden();

  await button(guest, "Fork").click();
  await expect(button(guest, "Run pipeline")).toBeVisible();
  await guest.goBack();
  await expect(guest.getByText("Can view")).toBeVisible();
  await button(page, "Share").click();
  await button(page, "Stop sharing with viewer").click();
  await expect(guest.getByText("This notebook cannot be opened")).toBeVisible();
});

test("an invited person sets a password and signs in with it", async ({ page, browser }) => {
  await page.goto("/settings/people");
  await button(page, "Invite").click();
  await expect(page.getByRole("dialog")).toContainText("amounts to full trust");
  await page.getByLabel("Sign-in name").fill("joiner");
  await button(page, "Make a link").click();
  const link = await page.getByRole("dialog").locator("pre").innerText();

  const guest = await browser.newPage({ storageState: undefined });
  await guest.goto(link);
  await guest.getByRole("link", { name: "Set a password" }).click();
  await button(guest, "Set a password").click();
  await guest.getByLabel("New password").fill("a long enough phrase");
  await guest.getByLabel("Repeat it").fill("a long enough phrase");
  await button(guest, "Save").click();
  await expect(button(guest, "Change password")).toBeVisible();
  await button(guest, "Account and theme").click();
  await guest.getByRole("menuitem", { name: "Sign out" }).click();
  await guest.getByLabel("Name", { exact: true }).fill("joiner");
  await guest.getByLabel("Password", { exact: true }).fill("a long enough phrase");
  await button(guest, "Sign in").click();
  await expect(guest.getByRole("heading", { name: "Notebooks" })).toBeVisible();
  await guest.close();
});

test("an administrator invites someone, and shares a notebook with its data", async ({ page, browser }) => {
  await upload(page, "/Volumes/lent/in/drop/a.csv", "word\nlent\n");
  const id = await openNotebook(page, "Lent", [
    "CREATE MATERIALIZED VIEW lent.out.words AS SELECT word FROM read_files('/Volumes/lent/in/drop', format => 'csv')",
  ]);
  await expect(node(page, "lent.out.words")).toBeVisible();
  await button(page, "Share").click();
  await button(page, "Invite someone new").click();
  await page.getByLabel("Sign-in name").fill("borrower");
  await button(page, "Make a link").click();
  const shown = page.getByRole("dialog", { name: "Sign-in link for borrower" });
  const link = await shown.locator("pre").innerText();
  await button(shown, "Close").click();
  await expect(page.getByLabel("Share with")).toHaveValue("user:borrower");
  await page.getByLabel("Access", { exact: true }).selectOption("run");
  await page.getByLabel("Grant its data too").check();
  await button(page.getByRole("dialog"), "Share").click();
  await expect(page.getByLabel("Share with")).toHaveValue("");

  const guest = await browser.newPage({ storageState: undefined });
  await guest.goto(`${link}&next=/notebooks/${id}`);
  await button(guest, "Run pipeline").click();
  await expect(latestUpdate(guest)).toContainText("1 row written");
  await guest.close();
});
