import { button, cell, editor, expect, latestUpdate, openNotebook, saved, test } from "./fixtures";
import { startServer } from "./server";

const csv = "shop,amount\nnorth,10\nnorth,5\nsouth,7\nsouth,-1\n";

test("a newcomer goes from an uploaded CSV to a charted gold table", async ({ page }) => {
  const server = await startServer("serve");
  try {
    await page.goto(server.link);
    await page.getByRole("link", { name: "Start by uploading a file" }).click();
    await button(page, "Create a volume").click();
    await page.getByLabel("Name", { exact: true }).fill("landing");
    await button(page, "Create").click();
    const chooser = page.waitForEvent("filechooser");
    await button(page, "Choose files").click();
    await (await chooser).setFiles({ name: "sales.csv", mimeType: "text/csv", buffer: Buffer.from(csv) });
    await button(page, "Open in a new notebook").click();

    await button(cell(page, 1), "Run cell").click();
    await expect(cell(page, 1).getByRole("gridcell", { name: "south" })).toHaveCount(2);
    const bronze = await cell(page, 1).getByTitle("Show in the graph").locator("code").innerText();

    await button(page, "Add SQL cell").click();
    await page.keyboard.insertText(
      `CREATE OR REFRESH MATERIALIZED VIEW silver (CONSTRAINT paid EXPECT (amount > 0) ON VIOLATION DROP ROW) AS SELECT shop, amount FROM ${bronze}`,
    );
    await page.keyboard.press("Shift+Enter");
    await expect(cell(page, 2).getByRole("row", { name: /paid/ }).getByRole("cell")).toHaveText([
      "drop",
      "3",
      "1",
      "25%",
    ]);
    await expect(editor(page, 3)).toBeFocused();
    await page.keyboard.insertText(
      "CREATE OR REFRESH MATERIALIZED VIEW gold AS SELECT shop, sum(amount) AS revenue FROM silver GROUP BY shop",
    );
    await button(page, "Run pipeline").click();
    await expect(latestUpdate(page)).toContainText("Completed");
    await expect(cell(page, 3)).toContainText("2 rows written");

    await button(page, "Add SQL cell").click();
    await page.keyboard.insertText("SELECT * FROM gold ORDER BY shop");
    await page.keyboard.press("Control+Enter");
    await expect(cell(page, 4).getByRole("gridcell")).toHaveText(["north", "15", "south", "7"]);
    await cell(page, 4).getByRole("radio", { name: "Chart" }).click();
    const chart = page.getByRole("img", { name: "Bar chart of revenue by shop" });
    await expect(chart).toContainText("south");

    await saved(page);
    await page.reload();
    await expect(chart).toContainText("north");
  } finally {
    await server.stop();
  }
});

test("an empty notebook is ready for typing, shows no mistake, and offers an example that previews", async ({
  page,
}) => {
  await openNotebook(page, "Blank", [""]);
  await expect(editor(page, 1)).toBeFocused();
  await expect(button(page, "Add an example")).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);
  await button(page, "Add an example").click();
  await expect(cell(page, 2).getByRole("gridcell", { name: "11.75" })).toBeVisible();
});
