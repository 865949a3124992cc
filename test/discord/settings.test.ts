import { expect, test } from "vitest";
import { BOT, CHANNEL, FRIEND, OTHER_CHANNEL, OWNER, SYSTEM_CHANNEL } from "../fakes/discord/index.ts";
import { calls, held, says } from "../fakes/model.ts";
import { startBot } from "../support/discord.ts";
import { FILESYSTEM_SERVER, makeFolder } from "../support/talaria.ts";

test("previews, per-person threads, short history and messages for others follow their keys", async () => {
  const keys = {
    allow_from: [OWNER.id, FRIEND.id],
    require_mention: false,
    ignore_no_mention: false,
    suppress_embeds: false,
    history_backfill_limit: 1,
  };
  const bot = await startBot({ keys, config: { thread_sessions_per_user: true } });
  const { id: channel } = bot.discord.world.addThread(OTHER_CHANNEL);
  await bot.ask(`lunch, <@${FRIEND.id}>?`, { channel });
  bot.discord.say("Newest line.", { channel, from: BOT });
  await bot.ask("yes", { channel, from: FRIEND });
  expect(bot.discord.messages(channel)[0].flags).toBe(0);
  expect(bot.model.requests[1].raw).not.toContain("lunch");
  expect(bot.model.requests[1].text).toContain("Newest line.");
});

test("a server has its own administrators, and notices go home where there is no system channel", async () => {
  const keys = {
    allow_admin_from: [OWNER.id],
    group_allow_admin_from: [FRIEND.id],
    group_user_allowed_commands: ["status"],
    system_channel: null,
    home_channel: { chat_id: OTHER_CHANNEL },
    missed_message_backfill: { channels: [CHANNEL], limit: 1 },
  };
  const bot = await startBot({ keys });
  const { discord } = bot;
  const refused = discord.say("/new");
  await expect.poll(() => discord.reactions(refused)).toEqual(["🚫"]);
  expect(await bot.ask("/status")).toContain("fake-model");
  await bot.ask("/new", { channel: discord.dm() });

  await bot.restart("SIGTERM", () => {
    discord.withoutEvents(() => {
      for (const text of ["/status", "/status"]) discord.say(text);
      discord.say("/status", { channel: discord.dm() });
    });
  });
  expect((await bot.replies(1, OTHER_CHANNEL))[0]).toContain("I read only the newest");
  await bot.replies(2);
  await bot.gateway.stop();
  expect([CHANNEL, discord.dm(), SYSTEM_CHANNEL].map((chat) => discord.texts(chat).length)).toEqual([2, 1, 0]);
});

test.each([
  ["code", "```\nHm.\n```\nDone."],
  ["blockquote", "> Hm.\n\nDone."],
])("verbose progress stays as separate messages above reasoning as %s", async (reasoning_style, expected) => {
  const path = makeFolder();
  const files = { command: process.execPath, args: [FILESYSTEM_SERVER, path] };
  const discord = {
    tool_progress: "verbose",
    tool_progress_grouping: "separate",
    show_reasoning: true,
    reasoning_style,
  };
  const answer = held(says("Done.", { reasoning: "Hm." }));
  const bot = await startBot({
    script: [calls("mcp_files_list_directory", { path }), calls("mcp_files_get_file_info", { path }), answer],
    config: {
      mcp_servers: { files },
      mcp_discovery_timeout: 30,
      display: { tool_progress: "off", tool_preview_length: 5, platforms: { discord } },
      streaming: { edit_interval: 0.05 },
    },
  });
  bot.discord.say("look");
  await bot.replies(2);
  answer.release();
  expect(await bot.replies(3)).toEqual([expect.stringContaining(path), expect.stringContaining(path), expected]);
});
