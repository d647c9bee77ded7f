import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import { expect, test } from "@playwright/test";
import type { Notebook, Schedule } from "../src/api/contract";
import { button, latestUpdate } from "./fixtures";
import { startServer } from "./server";

// No Spark is needed: this cluster hangs up, which shows where the update went.
test("a notebook and its schedule each choose where their updates run", async ({ page }) => {
  const lost = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(lost, "listening");
  const address = `sc://127.0.0.1:${(lost.address() as AddressInfo).port}`;
  const server = await startServer("serve", "--cluster", `big=${address}`);
  const api = `${server.origin}/api/v1`;
  try {
    await page.goto(server.link);
    await expect(page.getByRole("heading", { name: "Notebooks" })).toBeVisible();
    expect(await (await page.request.get(`${api}/clusters`)).json()).toEqual([{ name: "big" }]);
    const cells = [{ language: "sql", text: "CREATE MATERIALIZED VIEW m AS SELECT * FROM range(5)" }];
    const made = await page.request.post(`${api}/notebooks`, { data: { name: "Large", cells } });
    const { id } = (await made.json()) as Notebook;

    await page.goto(`${server.origin}/notebooks/${id}`);
    await page.getByRole("tab", { name: "Parameters" }).click();
    await page.getByLabel("Updates run on").selectOption("Spark cluster big");
    await button(page, "Save").click();
    await expect(page.getByText("Parameters saved")).toBeVisible();
    await page.request.post(`${api}/notebooks/${id}/runs`, { data: { development: true } });
    await page.getByRole("tab", { name: "Graph" }).click();
    await expect(latestUpdate(page)).toContainText(/Failed.* on big/);
    await page.getByRole("tab", { name: "Updates" }).click();
    await expect(page.getByRole("list", { name: "Updates" })).toContainText("Spark: big");

    await page.goto(`${server.origin}/schedules`);
    await button(page, "New schedule").first().click();
    await page.getByLabel("Updates run on").selectOption("This server");
    await button(page, "Publish").click();
    await expect(page.getByRole("dialog")).toBeHidden();
    const [schedule] = (await (await page.request.get(`${api}/schedules`)).json()) as Schedule[];
    const run = await page.request.post(`${api}/notebooks/${id}/schedules/${schedule?.id}/runs`, { data: {} });
    const ended = await page.request.get(`${api}/notebooks/${id}/runs/${((await run.json()) as Notebook).id}?wait=60`);
    expect(await ended.json()).toMatchObject({ state: "COMPLETED" });
  } finally {
    await server.stop();
    lost.close();
  }
});
