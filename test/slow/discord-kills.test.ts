import * as fc from "fast-check";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { chunk, streams } from "../fakes/model.ts";
import { startBot } from "../support/discord.ts";

const KILLS = Number(process.env.TALARIA_TEST_KILLS ?? 40);
const STREAMING = { streaming: { enabled: true, edit_interval: 0.05, buffer_threshold: 1 } };
const MESSAGE_WRITE = /^(POST|PATCH|DELETE) \/channels\/\d+\/messages(\/\d+)?$/;

const rounds = await fc.sample(
  fc.record({
    moment: fc.constantFrom("before", "after", "later"),
    skip: fc.nat(4),
    laterMs: fc.nat(12),
    fault: fc.constantFrom(undefined, { cut: "after" }, { cut: "before" }, { status: 500 }),
  }),
  { seed: Number(process.env.TALARIA_TEST_SEED ?? 1), numRuns: KILLS, unbiased: true },
);

/** One part, or three of which two are the same. */
const partsOf = (round) => [`Answer ${round} ${"a".repeat(1500)}`, ...Array(round % 2 ? 2 : 0).fill("b".repeat(1500))];

function streamAnswer({ text }) {
  const answer = partsOf(Number(/Question (\d+)\n\n\[/.exec(text)[1])).join("\n\n");
  const pieces = [answer.slice(0, 20), answer.slice(20, 40), answer.slice(40)];
  return streams([...pieces.flatMap((content) => [chunk({ content }), () => sleep(70)]), chunk({}, "stop")]);
}

test("kills around every write of streamed answers, with nonces expired each time, leave each part once", async () => {
  const bot = await startBot({ script: streamAnswer, config: STREAMING });
  const { discord } = bot;
  const expected = [];
  for (const [round, { moment, skip, laterMs, fault }] of rounds.entries()) {
    const kill = () => bot.gateway.stop("SIGKILL");
    const how = moment === "later" ? { after: () => void sleep(laterMs).then(kill) } : { [moment]: kill, cut: moment };
    // A one-part answer takes at least two writes, and a three-part one four.
    discord.fail(MESSAGE_WRITE, { ...how, skip: skip % (partsOf(round).length + 1) });
    discord.say(`Question ${round}`);
    const timer = setTimeout(kill, 5000);
    await bot.gateway.exited;
    clearTimeout(timer);
    discord.passTime(3_600_000);
    discord.clearFaults();
    if (fault) discord.fail(MESSAGE_WRITE, fault);
    await bot.boot();
    expected.push(...partsOf(round));
    await expect.poll(() => discord.texts()).toEqual(expected);
    discord.clearFaults();
  }
});
