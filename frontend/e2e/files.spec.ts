import { mkdirSync, writeFileSync } from "node:fs";
import { button, cell, expect, openNotebook, send, test, upload } from "./fixtures";

test("a dropped file and folder are uploaded, and each gets a cell that reads it", async ({ page, context }, info) => {
  const [folder, file] = [info.outputPath("visits"), info.outputPath("prices.json")];
  mkdirSync(folder, { recursive: true });
  for (const day of ["mon", "tue"]) writeFileSync(`${folder}/${day}.csv`, `day\n${day}\n`);
  writeFileSync(file, '{"price": 3}\n');
  await send(page, "POST", "volumes", { path: "/Volumes/dropped/in/box" });
  await page.goto("/catalog?path=/Volumes/dropped/in/box");

  // A script cannot make a drag that holds a folder, so the browser is asked for one.
  const { x, y } = (await page.getByText("Drop files or folders here").boundingBox())!;
  const browser = await context.newCDPSession(page);
  const data = { items: [], files: [folder, file], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"] as const)
    await browser.send("Input.dispatchDragEvent", { type, x, y, data });

  await expect(page.getByRole("region", { name: "Cells that read these files" }).locator("pre")).toHaveCount(2);
  await button(page, "Open in a new notebook").click();
  await button(cell(page, 1), "Run cell").click();
  await expect(cell(page, 1).getByRole("gridcell", { name: /mon|tue/ })).toHaveCount(2);
});

test("a path is completed from the volumes", async ({ page }) => {
  await upload(page, "/Volumes/typed/in/box/orders 1.csv", "n\n1\n");
  await openNotebook(page, "Paths", [""]);
  await cell(page, 1).getByRole("textbox").pressSequentially("read_files('/Volumes/typ");
  await page.getByRole("option", { name: "/Volumes/typed/in/box" }).click();
  await page.keyboard.type("/");
  await page.getByRole("option", { name: "orders 1.csv" }).click();
  await expect(cell(page, 1).getByRole("textbox")).toHaveText("read_files('/Volumes/typed/in/box/orders 1.csv')");
});
