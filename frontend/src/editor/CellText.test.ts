import { ChangeSet, Text } from "@codemirror/state";
import { expect, test } from "vitest";
import type { Edit, Edits, Pushed } from "../api/contract";
import { CellText } from "./CellText";

/** The server's side of the algorithm, with each client's frames held in a queue until the test delivers them. */
class Authority {
  text = Text.of([""]);
  readonly log: Edit[] = [];
  readonly clients: { text: CellText; queue: (() => void)[]; drop: () => void }[] = [];

  join() {
    const client = { queue: [] as (() => void)[], drop: () => {}, text: undefined as unknown as CellText };
    const push = (edits: Edits) =>
      new Promise<Pushed>((resolve, reject) => {
        client.drop = () => reject(new Error("offline"));
        client.queue.push(() => {
          const accepted = this.accept(edits);
          client.queue.push(() => resolve({ accepted }));
        });
      });
    client.text = new CellText({ id: "cell", text: "", version: 0 }, push);
    this.clients.push(client);
    return client;
  }

  private accept(edits: Edits): boolean {
    if (edits.version !== this.log.length) return false;
    for (const edit of edits.updates) this.text = ChangeSet.fromJSON(edit.changes).apply(this.text);
    this.log.push(...edits.updates);
    for (const client of this.clients) client.queue.push(() => client.text.receive(edits));
    return true;
  }
}

test.each([1, 2, 3, 4, 5])(
  "three typists on dropping connections end equal and lose no key (seed %i)",
  async (seed) => {
    const random = (below: number) => (seed = (seed * 48271) % 2147483647) % below;
    const server = new Authority();
    const clients = [server.join(), server.join(), server.join()];
    let typed = 0;
    for (let step = 0; step < 600 || clients.some(({ text, queue }) => text.unsent || queue.length > 0); step++) {
      const client = clients[random(3)]!;
      const roll = step < 600 ? random(20) : 19;
      if (roll < 6) {
        const from = random(client.text.state.doc.length + 1);
        client.text.dispatch({ changes: { from, insert: String.fromCodePoint(0x4e00 + typed++) } });
      } else if (roll === 6) {
        client.queue.length = 0;
        client.drop();
        client.text.receive({
          cell: "cell",
          version: client.text.version,
          updates: server.log.slice(client.text.version),
        });
      } else {
        client.queue.shift()?.();
      }
      await Promise.resolve();
      client.text.flush().catch(() => undefined);
    }
    expect(new Set(server.text.toString()).size).toBe(typed);
    expect(server.text.length).toBe(typed);
    for (const { text } of clients) expect(text.text).toBe(server.text.toString());
  },
);

test("edits that skip a version are refused", () => {
  const { text } = new Authority().join();
  expect(text.receive({ cell: "cell", version: 1, updates: [] })).toBe(false);
});
