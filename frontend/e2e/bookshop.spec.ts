import type { Page } from "@playwright/test";
import type { Page as Rows } from "../src/api/contract";
import { button, expect, latestUpdate, send, test } from "./fixtures";

const node = (page: Page, name: string) => page.getByRole("tabpanel").getByTitle(name, { exact: true });

test("the demo's spike leads to its rows in two clicks", async ({ page }) => {
  await page.goto("/");
  await page.getByRole("link", { name: "Quality" }).click();
  const bars = page.getByRole("img", { name: "Failures of valid_amount by day" });
  await bars.locator("path[fill='#d1392e']").click({ force: true });
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("882 of 5,086 rows");
  await expect(dialog.getByRole("grid")).toHaveAttribute("aria-rowcount", "883");
  await expect(dialog.getByRole("columnheader", { name: "order_id" })).toBeVisible();
});

test("a rule is backtested", async ({ page }) => {
  await page.goto("/quality?pipeline=bookshop");
  await button(page, "Backtest a rule").click();
  await page.getByLabel("Condition").fill("amount < 0");
  await button(page, "Run backtest").click();
  await expect(page.getByRole("dialog")).toContainText(/would have failed ([\d,]+) of \1 rows \(100%\)/);
});

test("the bookshop runs, and its gold rows are on the page", async ({ page, demo }) => {
  await page.goto(demo.bookshop);
  await button(page, "Run pipeline").click();
  await expect(latestUpdate(page)).toContainText("Completed");
  await node(page, "orders_silver").click();
  const counts = page.getByRole("table", { name: "Rules of orders_silver" }).getByRole("row", { name: /valid_amount/ });
  await expect(counts.getByRole("cell")).toHaveText(["drop", /^9,\d{3}$/, /^\d{2,3}$/, /%$/]);

  const gold = page.locator(".cell", { hasText: "FROM sales_by_city ORDER BY" });
  await button(gold, "Run cell").click();
  await gold.getByRole("radio", { name: "Table" }).click();
  const { rows } = await send<Rows>(page, "POST", "query", {
    sql: `SELECT city, count(DISTINCT customer_id), sum(amount) AS revenue
      FROM bookshop.shop.orders_silver JOIN bookshop.shop.customers USING (customer_id)
      WHERE status <> 'returned' GROUP BY city ORDER BY revenue DESC`,
  });
  expect(rows.length).toBeGreaterThan(1);
  await expect(gold.getByRole("gridcell")).toHaveText(rows.flat().map(String));
});

test("a column's lineage is traced through the graph", async ({ page, demo }) => {
  await page.goto(demo.bookshop);
  await node(page, "daily_sales").click();
  await page
    .getByRole("region", { name: "Selection" })
    .getByRole("button", { name: /^revenue/ })
    .click();
  await expect(node(page, "orders_bronze")).toContainText("amount");
  await expect(node(page, "books")).toHaveClass(/faded/);
});

test("the catalog shows a key's timeline", async ({ page }) => {
  await page.goto("/catalog");
  await button(page, "customer_history").click();
  await page.getByRole("tab", { name: "Key timeline" }).click();
  await page.getByLabel("customer_id").fill("1");
  await button(page, "Show timeline").click();
  await expect(page.getByRole("list", { name: "Timeline" }).getByRole("listitem").first()).toContainText(
    /Sequence \d{4}-.*Opened a version/,
  );
});
