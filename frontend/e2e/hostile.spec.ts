import { button, cell, expect, latestUpdate, openNotebook, test } from "./fixtures";

const markup = '<img src=x class=planted onerror="window.planted=1">';

test("markup in names, values, errors, Markdown and comments stays text", async ({ page }) => {
  await openNotebook(page, markup, [
    {
      language: "markdown",
      text: `${markup}\n\n<script>window.planted=1</script>\n\n[link](javascript:window.planted=1) ![picture](http://pictures.invalid/a.png)`,
    },
    `SELECT '${markup}' AS \`${markup}\`, 1 AS \`n${markup}\``,
    `SELECT raise_error('${markup}')`,
    `CREATE MATERIALIZED VIEW hostile (CONSTRAINT \`${markup}\` EXPECT (v = '')) COMMENT '${markup}' AS SELECT '${markup}' AS v`,
  ]);
  const harmless = async () => {
    await expect(page.locator(".planted, a[href^='javascript:']")).toHaveCount(0);
    expect(await page.evaluate(() => "planted" in window)).toBe(false);
  };
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(markup);
  await expect(cell(page, 1)).toContainText("<script>window.planted=1</script>");

  await button(cell(page, 2), "Run cell").click();
  await expect(cell(page, 2).getByRole("gridcell").first()).toHaveText(markup);
  await cell(page, 2).getByRole("radio", { name: "Chart" }).click();
  await cell(page, 2)
    .getByRole("img", { name: /Bar chart/ })
    .hover();
  await expect(page.locator(".plot-tip")).toContainText(`n${markup}`);
  await harmless();

  await button(cell(page, 3), "Run cell").click();
  await expect(cell(page, 3).getByRole("alert")).toContainText(markup);
  await button(cell(page, 3), "Comment").click();
  await page.getByLabel("New comment").fill(markup);
  await button(page, "Add comment").click();
  await expect(page.locator(".remark")).toHaveText(markup);
  await button(page, "Run pipeline").click();
  await expect(latestUpdate(page)).toContainText("Completed");
  await harmless();

  await cell(page, 4)
    .getByRole("link", { name: /onerror/ })
    .click();
  await expect(page.getByRole("heading", { level: 3 })).toHaveText(markup);
  await harmless();
});

test("the policy allows neither inline script nor inline style", async ({ page }) => {
  const response = await page.goto("/");
  expect(response?.headers()["content-security-policy"]).toMatch(/script-src 'self';/);
  expect(response?.headers()["content-security-policy"]).not.toContain("unsafe");
});
