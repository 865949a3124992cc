// Importing a Hermes history, through the command.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeHermesState } from "../../test/support/hermes-state.ts";
import { BIN, measure, row, scratchFolder } from "../harness.ts";

const PER_CONVERSATION = 50;

export default async function () {
  for (const total of [10_000, 100_000]) {
    const [source, home] = [scratchFolder(), scratchFolder()];
    const messages = Array.from({ length: PER_CONVERSATION }, (_, n) => ({
      role: n % 2 ? "assistant" : "user",
      content: `Message ${n}. `.repeat(40),
    }));
    writeHermesState(
      source,
      Array.from({ length: total / PER_CONVERSATION }, (_, n) => ({ id: `session-${n}`, messages })),
    );
    const command = [BIN, "--home", home, "import", "hermes", source, "--json"];
    const bring = (expected) => () =>
      assert.equal(JSON.parse(execFileSync(process.execPath, command, { stdio: "pipe" })).carried.messages, expected);
    row(`Importing ${total} messages`, "ms", (await measure(bring(total), { count: 1 })).p50);
    row(`The same again`, "ms", (await measure(bring(0), { count: 1 })).p50);
  }
}
