import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FLAGS, FRIEND, OWNER, STRANGER } from "../fakes/discord/index.ts";
import { calls, held } from "../fakes/model.ts";
import { echo, startBot } from "../support/discord.ts";
import { FILESYSTEM_SERVER, makeFolder } from "../support/talaria.ts";

const SYNC = /^PUT \/applications/;

/** A bot whose model asks to write a file, which needs approval. */
async function askToWrite(content, keys) {
  const folder = makeFolder();
  const path = join(folder, "note.txt");
  const files = { command: process.execPath, args: [FILESYSTEM_SERVER, folder] };
  const script = [calls("mcp_files_write_file", { path, content }), "Written."];
  const bot = await startBot({ script, keys, config: { mcp_servers: { files }, mcp_discovery_timeout: 30 } });
  await bot.ask("write it");
  return { bot, path, question: bot.discord.messages()[0] };
}

test("commands are registered once, not at each reconnection or start", async () => {
  const bot = await startBot();
  await expect.poll(() => bot.discord.world.commands.map(({ name }) => name)).toContain("new");
  bot.discord.gateway.drop(4000);
  await bot.ask("one");
  await bot.restart("SIGTERM");
  await bot.ask("two");
  expect(bot.discord.requested(SYNC)).toHaveLength(1);
});

test("a long rate limit on registering holds up neither answers nor a stop", async () => {
  const bot = await startBot({ boot: false });
  bot.discord.fail(SYNC, { status: 429, body: { retry_after: 200 } });
  await bot.boot();
  expect(await bot.ask("hello")).toBe("You said: hello");
  expect(await bot.gateway.stop()).toBe(0);
  expect(bot.discord.requested(SYNC)).toHaveLength(1);
});

test("with slash_commands off, none is registered", async () => {
  const bot = await startBot({ keys: { slash_commands: false } });
  await bot.ask("hello");
  expect(bot.discord.requested(SYNC)).toEqual([]);
});

test("a slash command is deferred once before its work, and answers in the channel once its token has expired", async () => {
  const [slow, slower] = [held("Second."), held("Third.")];
  const bot = await startBot({ script: ["First.", slow, slower, echo] });
  const { discord } = bot;
  await bot.ask("hello");
  const retry = discord.slash("retry");
  await slow.reached;
  expect(retry.responses).toEqual([{ type: 5 }]);
  slow.release();
  await expect.poll(() => retry.original).toMatchObject({ content: "Second.", flags: FLAGS.suppressEmbeds });

  discord.slash("retry");
  await slower.reached;
  discord.passTime(16 * 60_000);
  slower.release();
  expect(await bot.replies(3)).toEqual(["First.", "Second.", "Third."]);

  discord.slash("model", "other-model");
  await bot.replies(4);
  await bot.ask("which?");
  expect(bot.model.requests.at(-1).model).toBe("other-model");
});

test("an approval shows the exact action, survives a kill, and only an allowed person settles it", async () => {
  const keys = { approval_mentions: true, allow_from: [OWNER.id, FRIEND.id], allow_admin_from: [OWNER.id] };
  const { bot, path, question } = await askToWrite("**<@1>** \u202Etxt", keys);
  const { discord } = bot;
  expect(question.content).toMatch(/```\n.*write_file.*note.txt.*\*\*<@1>\*\* \\u\{202e\}txt.*\n```$/s);
  expect(new Set(question.pings)).toEqual(new Set([OWNER.id, FRIEND.id]));
  expect(discord.buttons(question).map(({ label }) => label)).toEqual(["Allow once", "Always allow", "Deny"]);

  await bot.restart();
  for (const from of [STRANGER, FRIEND]) {
    const press = discord.press(question, "once", { from });
    await expect.poll(() => press.responses[0]?.data.flags).toBe(FLAGS.ephemeral);
  }
  expect(existsSync(path)).toBe(false);
  discord.press(question, "once");
  discord.press(question, "deny");
  expect((await bot.replies(2))[1]).toBe("Written.");
  expect(existsSync(path)).toBe(true);
  await expect
    .poll(() => question.components[0].components)
    .toMatchObject([{ label: "Ada: Allow once", disabled: true }]);
});

test("an action that could break out of its code block comes whole as a file", async () => {
  const { bot, path, question } = await askToWrite("```\nHarmless");
  expect(question.content).not.toContain("Harmless");
  expect(String(bot.discord.file(question.attachments[0]))).toContain("```\\nHarmless");
  bot.discord.press(question, "deny");
  await bot.replies(2);
  expect(existsSync(path)).toBe(false);
});

test("a question's long choices are spelled out, and a button that comes too late says so", async () => {
  const long = `By train, ${"which is slower ".repeat(6)}but cheap`;
  const ask = calls("clarify", { question: "How?", choices: ["By car", long] });
  const bot = await startBot({ script: [ask, (request) => request.text, ask, "Fine."] });
  const { discord } = bot;
  expect(await bot.ask("plan")).toBe(`How?\n1. By car\n2. ${long}`);
  discord.press(discord.messages()[0], "train");
  expect((await bot.replies(2))[1]).toContain(long);

  await bot.ask("plan again");
  const closing = discord.fail(/PATCH \/channels/, { cut: "before" });
  await bot.ask("on foot");
  await expect.poll(() => closing.times).toBe(0);
  discord.press(discord.messages()[2], "car");
  await expect.poll(() => discord.messages()[2].components[0].components[0].label).toBe("No longer open");
});
