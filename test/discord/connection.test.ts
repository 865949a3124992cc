import { expect, test } from "vitest";
import { STRANGER, SYSTEM_CHANNEL } from "../fakes/discord/index.ts";
import { startBot } from "../support/discord.ts";
import { writeFiles } from "../support/talaria.ts";

const said = (...texts) => texts.map((text) => `You said: ${text}`);
const IMPATIENT = { websocket_liveness_interval_seconds: 0.05, websocket_heartbeat_ack_max_age_seconds: 1 };

test("a socket whose heartbeats go unanswered is dropped and resumed", async () => {
  const bot = await startBot({ fake: { heartbeatMs: 300 } });
  const { gateway } = bot.discord;
  gateway.faults.noAck = true;
  await expect.poll(() => gateway.closes.length).toBeGreaterThan(0);
  gateway.faults.noAck = false;
  expect(await bot.ask("hello")).toBe("You said: hello");
  expect(gateway.closes.filter((code) => code === 1000 || code === 1001)).toEqual([]);
  expect(gateway.identifies).toHaveLength(1);
});

test("a wholly silent peer, and then one that never says hello, each meet a deadline", async () => {
  const bot = await startBot({ keys: IMPATIENT });
  const { gateway } = bot.discord;
  gateway.faults.noHello = true;
  gateway.freeze();
  bot.discord.say("into the void");
  await bot.gateway.waitFor(/no heartbeat was answered.*did not say hello/s);
  gateway.faults.noHello = false;
  expect(await bot.replies(1)).toEqual(said("into the void"));
  expect(gateway.identifies).toHaveLength(1);
});

test("slow heartbeats show in the status, and then end the link", async () => {
  const keys = {
    websocket_max_latency_seconds: 0.02,
    websocket_liveness_interval_seconds: 0.1,
    websocket_liveness_failure_threshold: 15,
  };
  const bot = await startBot({ keys, fake: { heartbeatMs: 400 } });
  bot.discord.gateway.faults.ackDelayMs = 50;
  await expect.poll(() => bot.ask("/status")).toMatch(/a heartbeat took/);
  await bot.gateway.waitFor(/was lost.*a heartbeat took/);
});

test("a request to reconnect and a cut cable each end in a resume that loses nothing", async () => {
  const bot = await startBot();
  bot.discord.gateway.send({ op: 7 });
  await bot.ask("one");
  await expect.poll(() => bot.discord.gateway.resumes.length).toBe(1);
  bot.discord.gateway.drop();
  await bot.ask("two");
  expect(bot.discord.texts()).toEqual(said("one", "two"));
  expect(bot.discord.gateway.identifies).toHaveLength(1);
});

test("a missing Message Content intent is named once and not retried, and only needed intents are asked for", async () => {
  const bot = await startBot({ fake: { messageContent: false }, boot: false });
  await bot.boot({ until: /Message Content.*Developer Portal/ });
  expect(await bot.replies(1, SYSTEM_CHANNEL)).toEqual([expect.stringContaining("Privileged Gateway Intents")]);
  expect(bot.discord.gateway.identifies.map(({ d }) => d.intents)).toEqual([1 | (1 << 9) | (1 << 12) | (1 << 15)]);
  expect(await bot.gateway.stop()).toBe(0);
});

test("a bad token is named and not retried, and a new one works without a restart", async () => {
  const bot = await startBot({ fake: { token: "the-new-bot-token" }, boot: false });
  await bot.boot({ until: /refused the bot token.*DISCORD_BOT_TOKEN/ });
  await bot.gateway.waitFor(/tried again.*tried again/s);
  expect(bot.discord.requests.length).toBeLessThanOrEqual(3);
  writeFiles(bot.home, { ".env": "DISCORD_BOT_TOKEN=the-new-bot-token" });
  await bot.gateway.waitFor(/Discord is connected/);
  expect(await bot.ask("hello")).toBe("You said: hello");
});

test("the gateway starts while Discord is down, and connects when it is back", async () => {
  const bot = await startBot({ boot: false });
  const outage = bot.discord.fail(/./, { cut: "before", times: Infinity });
  await bot.boot({ until: /gateway is ready.*was lost/s });
  bot.discord.say("early");
  outage.times = 0;
  expect(await bot.replies(1)).toEqual(said("early"));
});

test("with few identifies left for the day, it keeps the token and says why it waits", async () => {
  const bot = await startBot({ boot: false });
  bot.discord.gateway.identifiesLeft = 10;
  await bot.boot({ until: /logged in to Discord too often.*60 min/ });
  expect(bot.discord.gateway.connections).toBe(0);
});

test("a message that comes live, replayed, in catch-up and after a restart gets one turn", async () => {
  const bot = await startBot();
  const { discord } = bot;
  const message = discord.say("once");
  discord.world.announce("MESSAGE_CREATE", message);
  await bot.replies(1);
  await bot.restart();
  discord.world.announce("MESSAGE_CREATE", message);
  await bot.ask("next");
  expect(discord.texts()).toEqual(said("once", "next"));
  expect(bot.model.requests).toHaveLength(2);
  expect(discord.gateway.identifies).toHaveLength(1);
});

test("what was written while it was down is paged, and answered oldest first, before a live message", async () => {
  const bot = await startBot({ boot: false });
  const { discord } = bot;
  discord.say("for the bot that ran before", { timestamp: new Date(Date.now() - 60_000).toISOString() });
  await bot.boot();
  await bot.ask("direct", { channel: discord.dm() });
  await bot.restart("SIGKILL", () => {
    discord.withoutEvents(() => {
      discord.say("one");
      for (let count = 0; count < 150; count++) discord.say("noise", { from: STRANGER });
      for (const text of ["two", "three"]) discord.say(text);
      discord.say("direct again", { channel: discord.dm() });
    });
    discord.say("live");
  });
  expect(await bot.replies(4)).toEqual(said("one", "two", "three", "live"));
  expect(await bot.replies(2, discord.dm())).toEqual(said("direct", "direct again"));
});

test("a catch-up that fails is tried again, and what is past its limits is reported", async () => {
  const bot = await startBot({ keys: { missed_message_backfill: { max_dispatches: 2, window_seconds: 30 } } });
  const { discord } = bot;
  await bot.ask("first");
  await bot.restart("SIGTERM", () => {
    discord.withoutEvents(() => ["one", "two", "three"].map((text) => discord.say(text)));
    discord.fail(/GET .*messages$/, { status: 503 });
  });
  expect(await bot.replies(3)).toEqual(said("first", "one", "two"));
  expect((await bot.replies(1, SYSTEM_CHANNEL))[0]).toMatch(/^1 of the messages.*unanswered/);
});

test.each([
  [{ window_seconds: 0 }, 1],
  [false, 0],
])("with missed_message_backfill %j, a missed message is not answered", async (missed_message_backfill, notices) => {
  const bot = await startBot({ keys: { missed_message_backfill } });
  await bot.restart("SIGTERM", () => bot.discord.withoutEvents(() => bot.discord.say("stale")));
  expect(await bot.ask("fresh")).toBe("You said: fresh");
  expect(await bot.replies(notices, SYSTEM_CHANNEL)).toHaveLength(notices);
});
