// What takes real seconds: Discord's gap between identifies, the typing period, a download that hangs.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { BOT, OTHER_CHANNEL } from "../fakes/discord/index.ts";
import { failsWith, held } from "../fakes/model.ts";
import { echo, startBot } from "../support/discord.ts";

test("when every resume is closed, it backs off, identifies afresh and catches up", async () => {
  const bot = await startBot();
  const { gateway } = bot.discord;
  await bot.ask("hello");
  gateway.faults.closeOnResume = 1005;
  gateway.drop();
  bot.discord.say("meanwhile");
  expect((await bot.replies(2))[1]).toBe("You said: meanwhile");
  expect([gateway.resumes.length, gateway.identifies.length]).toEqual([3, 2]);
  expect(gateway.resumes[2].at - gateway.resumes[1].at).toBeGreaterThan(700);
});

test("after a restart whose session is gone, it keeps the gap between identifies and finds mentions anywhere", async () => {
  const bot = await startBot({ keys: { auto_thread: false } });
  await bot.restart("SIGKILL", () => {
    bot.discord.gateway.forgetSessions();
    for (const text of ["one", "two", "three"]) bot.discord.say(`<@${BOT.id}> ${text}`, { channel: OTHER_CHANNEL });
  });
  expect(await bot.replies(3, OTHER_CHANNEL)).toEqual(["You said: one", "You said: two", "You said: three"]);
  const [first, second] = bot.discord.gateway.identifies;
  expect(second.at - first.at).toBeGreaterThanOrEqual(5000);
});

test("a process that stands still past its deadlines, just after a close, connects again", async () => {
  const bot = await startBot({ fake: { heartbeatMs: 1000 } });
  bot.discord.gateway.drop(4000);
  await expect.poll(() => bot.discord.gateway.connections, { interval: 1 }).toBe(2);
  bot.gateway.child.kill("SIGSTOP");
  bot.discord.say("meanwhile");
  await sleep(25_000);
  bot.gateway.child.kill("SIGCONT");
  expect(await bot.replies(1)).toEqual(["You said: meanwhile"]);
});

test("typing is refreshed during a turn, and never after its answer, failure or stop", async () => {
  const steps = [held("Done."), held(failsWith(401)), held("Never.")];
  const bot = await startBot({ script: steps });
  const { discord } = bot;
  const channels = steps.map(() => discord.world.addThread(OTHER_CHANNEL, { owner: BOT }).id);
  for (const [index, channel] of channels.entries()) {
    discord.say("hello", { channel });
    await steps[index].reached;
  }
  await expect.poll(() => discord.requested(/typing/).length).toBe(6);
  steps[0].release();
  steps[1].release();
  discord.say("/stop", { channel: channels[2] });
  await sleep(10_000);
  expect(discord.requested(/typing/)).toHaveLength(6);
});

test("a download that hangs is given up, and the channel goes on in order", async () => {
  const bot = await startBot();
  bot.discord.say("look", { files: [{ name: "slow.txt", data: "x", hang: true }] });
  bot.discord.say("next");
  expect((await bot.replies(2))[1]).toBe("You said: next");
  expect(bot.model.requests[0].text).toMatch(/slow.txt.*took too long/);
});

test("a stop during a streamed turn and a download ends the process, and the next one finishes both", async () => {
  const draft = held("Half of an answer that is long enough to show", { afterEvents: 3 });
  const config = { streaming: { enabled: true, buffer_threshold: 1 } };
  const bot = await startBot({ script: [draft, echo, echo], config });
  await bot.ask("one");
  const file = bot.discord.say("two", { files: [{ name: "slow.txt", data: "at last", hang: true }] }).attachments[0];
  await expect.poll(() => bot.discord.requested(/slow.txt/).length).toBe(1);
  expect(await bot.gateway.stop()).toBe(0);
  bot.discord.world.files.get(file.id).hang = false;
  await bot.boot();
  expect((await bot.replies(2))[0]).toBe("You said: one");
  expect(bot.model.requests.at(-1).text).toContain("at last");
});

test("a gap that comes while older messages wait behind a download is still caught up", async () => {
  const bot = await startBot();
  const { discord } = bot;
  discord.say("look", { files: [{ name: "slow.txt", data: "x", hang: true }] });
  discord.say("before the gap");
  await expect.poll(() => discord.requested(/slow.txt/).length).toBe(1);
  discord.gateway.forgetSessions();
  discord.gateway.drop();
  discord.say("in the gap");
  expect((await bot.replies(3)).slice(1)).toEqual(["You said: before the gap", "You said: in the gap"]);
});
