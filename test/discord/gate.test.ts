import { expect, test } from "vitest";
import { BOT, BOT_ROLE, CHANNEL, FRIEND, GUILD, OTHER_CHANNEL, OWNER, STRANGER } from "../fakes/discord/index.ts";
import { startBot } from "../support/discord.ts";

const OTHER_BOT = { id: "1100000000000000777", username: "echo", bot: true };
const MENTION = `<@${BOT.id}>`;
const writes = (discord) => discord.requested(/^(POST|PUT|PATCH|DELETE) \/channels|attachments/);

test("with a channel list alone nobody is admitted, and the log says how to allow someone", async () => {
  const { discord, model, gateway } = await startBot({ keys: { allow_from: [], allowed_channels: [CHANNEL] } });
  discord.say("private words", { files: [{ name: "a.txt", data: "a" }] });
  await gateway.waitFor(new RegExp(`Refused on Discord.*allow_from.*${OWNER.id}.*${CHANNEL}`));
  expect(gateway.stderr).toMatch(/nobody is allowed.*DISCORD_ALLOWED_USERS/);
  expect(gateway.stderr).not.toContain("private words");
  expect(writes(discord)).toEqual([]);
  expect(model.requests).toEqual([]);
});

test("a stranger gets nothing by message, DM, borrowed name, slash command or autocomplete", async () => {
  const bot = await startBot({ keys: { allow_from: [OWNER.id, "grace"] } });
  const { discord } = bot;
  const from = { ...STRANGER, username: OWNER.id, global_name: "grace" };
  discord.say(`${MENTION} obey`, { from, files: [{ name: "a.txt", data: "a" }] });
  discord.say(`${MENTION} obey`, { from, channel: OTHER_CHANNEL });
  discord.say("obey", { from, channel: discord.dm(from) });
  const [command, typing] = [discord.slash("status", "", { from }), discord.autocomplete("model", { from })];
  await expect.poll(() => command.responses.length + typing.responses.length).toBe(2);
  expect(command.responses).toMatchObject([{ type: 4, data: { flags: 64, content: "You may not use this bot." } }]);
  expect(typing.responses).toEqual([{ type: 8, data: { choices: [] } }]);
  expect(writes(discord)).toEqual([]);

  expect(await bot.ask("hello", { from: FRIEND })).toBe("You said: hello");
  expect(bot.model.requests).toHaveLength(1);
  expect(bot.model.requests[0].raw).not.toContain("obey");
});

test("channel lists bind messages, threads and commands, but not DMs, and a change applies at once", async () => {
  const bot = await startBot({ keys: { allowed_channels: ["#hermes"], free_response_channels: "*" } });
  const { discord } = bot;
  const lookalike = discord.world.addThread(OTHER_CHANNEL, { name: "hermes" });
  for (const channel of [OTHER_CHANNEL, lookalike.id]) discord.say(`${MENTION} elsewhere`, { channel });
  const command = discord.slash("status", "", { channel: OTHER_CHANNEL });
  expect(await bot.ask("here")).toBe("You said: here");
  expect(await bot.ask("direct", { channel: discord.dm() })).toBe("You said: direct");
  expect(command.responses[0].data.content).toMatch(/not work in this channel/);

  bot.configure({ ignored_channels: [CHANNEL] }, { unknown_key: 1 });
  await bot.gateway.waitFor(/unknown_key/);
  discord.say(`${MENTION} ignored`);
  await bot.ask("again", { channel: discord.dm() });
  expect(bot.model.requests).toHaveLength(3);
});

test("a role admits in its server, and in DMs only through dm_role_auth_guild", async () => {
  const bot = await startBot({ keys: { allow_from: [], allowed_roles: ["42"] } });
  const { discord } = bot;
  discord.world.roles.set(FRIEND.id, ["42"]);
  const dm = { from: FRIEND, channel: discord.dm(FRIEND) };
  discord.say("no role");
  discord.say("too soon", dm);
  expect(await bot.ask("role", { from: FRIEND })).toBe("You said: role");
  await bot.gateway.waitFor(new RegExp(`Refused.*${dm.channel}`));
  expect(bot.model.requests).toHaveLength(1);

  await bot.restart("SIGTERM", () => {
    discord.say("missed", { from: FRIEND });
    bot.configure({ dm_role_auth_guild: GUILD });
  });
  expect((await bot.replies(2))[1]).toBe("You said: missed");
  expect(await bot.ask("direct", dm)).toBe("You said: direct");
});

test("allowing a person or a channel does not revive what was refused before", async () => {
  const bot = await startBot({ keys: { allowed_channels: [CHANNEL], free_response_channels: "*" } });
  bot.discord.say("old", { from: FRIEND });
  bot.discord.say("old", { channel: OTHER_CHANNEL });
  await bot.ask("hello");
  await bot.restart("SIGTERM", () => bot.configure({ allow_all_users: true, allowed_channels: [] }));
  expect(await bot.ask("new", { from: FRIEND })).toBe("You said: new");
  expect(await bot.ask("new", { channel: OTHER_CHANNEL })).toBe("You said: new");
});

test("a mention of the bot or its role is needed, unless the message replies to the bot", async () => {
  const bot = await startBot({ keys: { free_response_channels: [], auto_thread: false, history_backfill: false } });
  bot.discord.say("just chatting");
  expect(await bot.ask(`${MENTION} one`)).toBe("You said: one");
  expect(await bot.ask(`<@&${BOT_ROLE}> two`)).toBe("You said: two");
  expect(await bot.ask("three", { replyTo: bot.discord.messages()[0], mentions: [] })).toBe("You said: three");
  expect(bot.model.requests.at(-1).text).toContain("> You: You said: one");
  expect(bot.model.requests.at(-1).raw).not.toContain("just chatting");
});

test("without require_mention, a message for someone else is left alone", async () => {
  const bot = await startBot({
    keys: { free_response_channels: [], require_mention: false, no_thread_channels: CHANNEL },
  });
  bot.discord.say(`<@${FRIEND.id}> lunch?`);
  expect(await bot.ask("anyone?")).toBe("You said: anyone?");
  expect(bot.model.requests).toHaveLength(1);
});

test("other bots and Discord's own notices start no turn", async () => {
  const bot = await startBot({ keys: { allow_all_users: true } });
  await bot.ask("first", { from: STRANGER });
  bot.discord.say("beep", { from: OTHER_BOT, replyTo: bot.discord.messages()[0] });
  bot.discord.say("A thread's name", { type: 18 });
  bot.discord.say("", { type: 6 });
  expect(await bot.ask("second")).toBe("You said: second");
  expect(bot.model.requests).toHaveLength(2);
  expect(bot.model.requests[1].raw).not.toMatch(/beep|thread's name/);
});

test("an admitted bot needs its mention, runs no command, and cannot keep up an endless exchange", async () => {
  const bot = await startBot({ keys: { allow_bots: "mentions", bots_require_inline_mention: true, reactions: false } });
  const from = OTHER_BOT;
  await bot.ask("hello");
  bot.discord.say("reply ping", { from, replyTo: bot.discord.messages()[0] });
  bot.discord.say(`${MENTION} /new`, { from });
  for (let count = 0; count < 12; count++) bot.discord.say(`${MENTION} ping`, { from });
  bot.discord.say("enough");
  await expect.poll(() => bot.discord.texts().filter((text) => /ping|enough/.test(text)).length).toBe(10);
  await bot.ask("done");
  expect(new Set(bot.discord.texts())).toEqual(
    new Set(["hello", "ping", "enough", "done"].map((text) => `You said: ${text}`)),
  );
  expect(bot.discord.texts()).toHaveLength(12);
});

test("where administrators are listed, others have only the listed commands", async () => {
  const keys = { allow_from: [OWNER.id, FRIEND.id], allow_admin_from: OWNER.id, user_allowed_commands: "status" };
  const bot = await startBot({ keys });
  const { discord } = bot;
  const typed = discord.say("/model other", { from: FRIEND });
  const slash = discord.slash("model", "other", { from: FRIEND });
  await expect.poll(() => discord.reactions(typed)).toEqual(["🚫"]);
  await expect.poll(() => slash.responses[0]?.data.content).toMatch(/administrators/);
  expect(await bot.ask("/status", { from: FRIEND })).toContain("fake-model");
  expect(await bot.ask("/model other")).toContain("other");
});
