import { expect, test } from "vitest";
import { CHANNEL, FLAGS } from "../fakes/discord/index.ts";
import { calls, chunk, failsWith, held, says, streams } from "../fakes/model.ts";
import { startBot } from "../support/discord.ts";
import { FILESYSTEM_SERVER, makeFolder } from "../support/talaria.ts";

const STREAMING = { streaming: { enabled: true, edit_interval: 0.05, buffer_threshold: 1 } };
const POST = new RegExp(`^POST /channels/${CHANNEL}/messages$`);
const EDIT = /^PATCH \/channels/;

/** A reply that comes in pieces, each when `next()` is called. */
function inPieces(...pieces) {
  const gates = pieces.map(() => Promise.withResolvers());
  const items = pieces.flatMap((content, index) => [chunk({ content }), () => gates[index].promise]);
  let released = 0;
  return { step: streams([...items, chunk({}, "stop")]), next: () => gates[released++].resolve() };
}

const expectShown = (bot, texts) => expect.poll(() => bot.discord.texts()).toEqual(texts);

function withFiles(display) {
  const folder = makeFolder();
  const files = { command: process.execPath, args: [FILESYSTEM_SERVER, folder] };
  return { folder, config: { mcp_servers: { files }, mcp_discovery_timeout: 30, display } };
}

test("a streamed draft grows, and becomes the first part of the answer", async () => {
  const tail = "word ".repeat(390).trim();
  const reply = inPieces("Hello @everyone", ", the bus", ` is late today and so are all the others.\n\n${tail}`);
  const bot = await startBot({ script: [reply.step], config: STREAMING });
  bot.discord.say("hello");
  await expectShown(bot, ["Hello @everyone ▉"]);
  const [draft] = bot.discord.messages();
  reply.next();
  await expectShown(bot, ["Hello @everyone, the bus ▉"]);
  reply.next();
  reply.next();
  await expect.poll(() => bot.discord.texts().join(" ").match(/word/g)?.length).toBe(390);
  expect(bot.discord.messages()[0]).toBe(draft);
  expect(draft.content).not.toContain("▉");
  expect(draft.flags).toBe(FLAGS.suppressEmbeds);
  expect(draft.pings).not.toContain("everyone");
});

test.each([
  ["as it is posted", POST],
  ["as it is edited", EDIT],
])("a draft left by a process killed %s becomes the answer, long after", async (_when, request) => {
  const reply = inPieces("First try", ", cut");
  const bot = await startBot({ script: [reply.step, "Second try."], config: STREAMING });
  bot.discord.fail(request, { after: () => bot.gateway.stop("SIGKILL") });
  bot.discord.say("hello");
  await expectShown(bot, ["First try ▉"]);
  reply.next();
  await bot.gateway.exited;
  bot.discord.passTime(3_600_000);
  await bot.boot();
  await expectShown(bot, ["Second try."]);
  expect(bot.discord.requested(POST)).toHaveLength(1);
});

test.each([
  ["was deleted", (discord) => discord.remove(discord.messages()[0])],
  ["cannot be edited for minutes", (discord) => discord.fail(EDIT, { status: 429, body: { retry_after: 200 } })],
  ["has an edit with no answer", (discord) => discord.fail(EDIT, { cut: "after" })],
])("the answer comes once when its draft %s", async (_what, spoil) => {
  const reply = inPieces("One", " two", " three.");
  const bot = await startBot({ script: [reply.step], config: STREAMING });
  bot.discord.say("hello");
  await expectShown(bot, ["One ▉"]);
  spoil(bot.discord);
  reply.next();
  await expect.poll(() => bot.discord.requested(EDIT).length).toBe(1);
  reply.next();
  reply.next();
  await expectShown(bot, ["One two three."]);
});

test("edits leave room in the rate limit for the final text", async () => {
  const reply = inPieces(..."abcdefgh".split(""));
  const bot = await startBot({ script: [reply.step], config: STREAMING, fake: { bucket: { limit: 5, ms: 600_000 } } });
  bot.discord.say("hello");
  for (const text of ["a", "ab", "abc", "abcd"]) {
    await expectShown(bot, [`${text} ▉`]);
    reply.next();
  }
  for (let left = 4; left > 0; left--) reply.next();
  await expectShown(bot, ["abcdefgh"]);
  expect(bot.discord.requests.filter(({ status }) => status === 429)).toEqual([]);
});

test("typing and 👀 show while it works; an answer, a failure and a stop each end them", async () => {
  const steps = [held("Done."), held(failsWith(401)), held(says("Never finished"), { afterEvents: 2 })];
  const bot = await startBot({ script: steps, config: STREAMING });
  const { discord } = bot;
  discord.fail(/typing/, { status: 429, body: { retry_after: 0.01 } });
  for (const [index, verdict] of [["✅"], ["❌"], []].entries()) {
    const message = discord.say("hello");
    await expect.poll(() => discord.reactions(message)).toEqual(["👀"]);
    await expect.poll(() => discord.requested(/typing/).length).toBe(index + 1);
    if (verdict.length > 0) steps[index].release();
    else await bot.replies(3).then(() => discord.say("/stop"));
    await expect.poll(() => discord.reactions(message)).toEqual(verdict);
  }
  await expectShown(bot, ["Done.", expect.stringMatching(/could not answer/), expect.stringMatching(/stop/i)]);
  expect(discord.requested(/typing/)).toHaveLength(3);
});

test("with everything hidden, a turn with reasoning, remarks and tools shows its answer alone", async () => {
  const { folder, config } = withFiles({ tool_progress: "off", interim_assistant_messages: false });
  const script = [
    calls("mcp_files_list_directory", { path: folder }, { text: "Looking." }),
    says("Empty.", { reasoning: "Hm." }),
  ];
  const bot = await startBot({ script, config, keys: { reactions: false, typing_indicator: false } });
  expect(await bot.ask("list")).toBe("Empty.");
  expect(bot.discord.requested(/^(POST|PUT|PATCH) \/channels/)).toHaveLength(1);
});

test("remarks, tool progress and reasoning show where they are wanted, and progress is cleaned up", async () => {
  const display = { tool_progress: "new", tool_preview_length: 8, cleanup_progress: true, show_reasoning: true };
  const { folder, config } = withFiles(display);
  const answer = held(says("Empty.", { reasoning: "No files.\n\nSay so." }));
  const script = [
    calls("mcp_files_list_directory", { path: folder }, { text: "Looking." }),
    calls("mcp_files_list_directory", { path: `${folder}/.` }),
    calls("mcp_files_list_allowed_directories"),
    answer,
  ];
  const bot = await startBot({ script, config });
  bot.discord.say("list");
  await expectShown(bot, [
    "Looking.",
    '⚙️ `mcp_files_list_directory` `{"path"…`\n⚙️ `mcp_files_list_allowed_directories`',
  ]);
  expect(bot.discord.messages()[1].flags & FLAGS.silent).toBe(FLAGS.silent);
  answer.release();
  await expectShown(bot, ["Looking.", "-# No files.\n-# Say so.\n\nEmpty."]);
});
