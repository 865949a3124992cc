// What `session_search` costs as the history grows. Each search is a whole turn over `/v1`, with an instant model.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { calls, startModel } from "../../test/fakes/model.ts";
import { storeHistory } from "../../test/support/history.ts";
import { prepareGateway, turn } from "../gateway/contenders.ts";
import { atEnd, memoryOf, percentile, row } from "../harness.ts";

const VOCABULARY = 50_000;
const WORDS_PER_MESSAGE = 25;
const MESSAGES_PER_CONVERSATION = 50;

const word = (rank) => `w${rank.toString(36)}x`;

/** By how common their words are. The commonest word is in four messages of five. */
const QUERIES = {
  "a rare word": (n) => word(3000 + n),
  "two ordinary words": (n) => `${word(20 + n)} ${word(60 + n)}`,
  "the commonest word": () => word(1),
  "five words, never together": (n) => [5, 50, 500, 5000, 20_000].map((rank) => word(rank + n)).join(" "),
};

/** Made-up messages whose words follow Zipf's law. Nine conversations of ten are the asker's. */
function* history(messages) {
  let seed = 1;
  const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const text = () =>
    Array.from({ length: WORDS_PER_MESSAGE }, () => word(Math.floor(VOCABULARY ** random()))).join(" ");
  for (let n = 0; n < messages / MESSAGES_PER_CONVERSATION; n++) {
    const key = `agent:main:api_server:dm:${n % 10 ? "ada" : "grace"}`;
    yield { id: `past-${n}`, key, texts: Array.from({ length: MESSAGES_PER_CONVERSATION }, text) };
  }
}

function script({ last, text }) {
  if (last.role === "tool") return text.includes("[session past-") ? "Found" : text;
  const query = /^Find (.*)/.exec(text)?.[1];
  return query ? calls("session_search", { query }) : "Hello";
}

async function measureAt(messages, model) {
  const { home, start } = prepareGateway(model, { model: model.config, mcp_servers: {} });
  const gateway = await start();
  storeHistory(home, history(messages));
  const label = (what) => `${messages.toLocaleString("en")} messages: ${what}`;

  async function timeOf(user, text, expected) {
    const began = performance.now();
    assert.equal(await turn(gateway.url, user, text), expected);
    return performance.now() - began;
  }

  async function timed(ask, expected, count) {
    const times = [];
    for (let n = 0; n < count; n++) {
      times.push(await timeOf("ada", ask(n), expected));
      await turn(gateway.url, "ada", "/undo");
    }
    return percentile(times, 0.5);
  }

  row(label("a turn with no search"), "ms", await timed(() => "Hello", "Hello", 30));
  const building = timed(() => `Find ${word(1)}`, "Found", 1);
  const meanwhile = [];
  do meanwhile.push(await timeOf(undefined, "Hello", "Hello"));
  while ((await Promise.race([building, delay(500)])) === undefined);
  row(label("first search, which indexes all"), "s", (await building) / 1000);
  row(label("slowest other turn meanwhile"), "ms", Math.max(...meanwhile));
  for (const [name, queryOf] of Object.entries(QUERIES))
    row(label(name), "ms", await timed((n) => `Find ${queryOf(n)}`, "Found", 15));
  row(label("size of the index"), "MiB", statSync(join(home, "sessions-index.db")).size / 2 ** 20);
  row(label("peak memory"), "MiB", memoryOf(gateway.pid, "VmHWM"));
  await gateway.stop();
}

export default async function sessions() {
  const model = await startModel(script, { record: false });
  atEnd(() => model.close());
  for (const messages of [10_000, 1_000_000]) await measureAt(messages, model);
}
