import { join } from "node:path";
import { expect, test } from "vitest";
import { CHANNEL, FLAGS, FORUM, FRIEND, OWNER, SYSTEM_CHANNEL } from "../fakes/discord/index.ts";
import { failsWith, held } from "../fakes/model.ts";
import { echo, startBot } from "../support/discord.ts";

const POST = new RegExp(`^POST /channels/${CHANNEL}/messages$`);
const HOUR = 3_600_000;
const paragraphs = (count) => Array.from({ length: count }, (_, index) => `${index} ${"word ".repeat(350)}`.trim());
const FOUR = paragraphs(4);

/** Resolves once the process has died at the given moment of a request. */
function killAt(bot, moment, match, options = {}) {
  const { promise, resolve } = Promise.withResolvers();
  const kill = () => bot.gateway.stop("SIGKILL").then(resolve);
  bot.discord.fail(match, { [moment]: kill, cut: moment, ...options });
  return promise;
}

test("an answer is a reply without previews, and pings neither everyone nor a role", async () => {
  const bot = await startBot({ script: [`@everyone <@&42> <@${FRIEND.id}> https://example.com`] });
  const question = bot.discord.say("hello");
  await bot.replies(1);
  const [answer] = bot.discord.messages();
  expect(answer).toMatchObject({ flags: FLAGS.suppressEmbeds, pings: [FRIEND.id, OWNER.id] });
  expect(answer.referenced_message.id).toBe(question.id);
});

test.each([
  ["first", [true, false, false, false]],
  ["all", [true, true, true, true]],
  ["off", [false, false, false, false]],
])("reply_to_mode %s, with the mention settings on every part", async (reply_to_mode, replies) => {
  const keys = { reply_to_mode, allow_mentions: { roles: true, users: false, replied_user: false } };
  const bot = await startBot({ script: [FOUR.map((text) => `<@&42> <@1> ${text}`).join("\n\n")], keys });
  await bot.ask("hello");
  await bot.replies(4);
  expect(bot.discord.messages().map((message) => "referenced_message" in message)).toEqual(replies);
  expect(bot.discord.messages().flatMap(({ pings }) => pings)).toEqual(["42", "42", "42", "42"]);
});

test("7,000 characters of code, emoji and unbroken text arrive whole, in parts that render alone", async () => {
  const code = Array.from({ length: 250 }, (_, line) => `print(${line})`).join("\n");
  const text = `Look:\n\`\`\`python\n${code}\n\`\`\`\n${"😀".repeat(900)}${"x".repeat(2600)}\nThe end.`;
  const bot = await startBot({ script: [text] });
  await bot.ask("hello");
  await expect.poll(() => bot.discord.texts().at(-1)).toContain("The end.");
  const bare = (markdown) => markdown.replace(/```(python)?|\s/g, "");
  expect(bare(bot.discord.texts().join(""))).toBe(bare(text));
  for (const part of bot.discord.texts().filter((each) => each.includes("print")))
    expect(part).toMatch(/```python\n[^`]+```/);
});

test("a very long answer comes as a file, or as messages where files are not allowed", async () => {
  const parts = paragraphs(10);
  const bot = await startBot({ script: () => parts.join("\n\n") });
  await bot.ask("hello");
  await bot.replies(2);
  expect(String(bot.discord.file(bot.discord.messages()[1].attachments[0]))).toBe(parts.join("\n\n"));

  bot.discord.world.channel(CHANNEL).denied.push("ATTACH_FILES");
  await bot.ask("again");
  expect((await bot.replies(12)).slice(2)).toEqual(parts);
});

test("when a file is too large the text and the other files arrive, with a note and a report", async () => {
  const files = { "workspace/big.bin": Buffer.alloc(11 * 1024 * 1024), "workspace/small.csv": "a,b" };
  const media = () => Object.keys(files).map((name) => `MEDIA:${join(bot.home, name)}`);
  const bot = await startBot({ files, script: () => ["Here.", ...media()].join("\n") });
  await bot.ask("hello");
  expect(await bot.replies(3)).toEqual(["Here.", expect.stringMatching(/could not attach big.bin.*too large/), ""]);
  expect(String(bot.discord.file(bot.discord.messages()[2].attachments[0]))).toBe("a,b");
  expect((await bot.replies(1, SYSTEM_CHANNEL))[0]).toMatch(/not every file. big.bin/);
});

test("a connection cut after Discord stored the message leaves one copy, by its nonce alone", async () => {
  const bot = await startBot();
  bot.discord.world.channel(CHANNEL).denied.push("READ_MESSAGE_HISTORY");
  bot.discord.fail(POST, { cut: "after", skip: 1 });
  await bot.ask("one");
  await bot.ask("two");
  expect(bot.discord.texts()).toEqual(["You said: one", "You said: two"]);
  const stored = bot.discord.requested(POST).filter(({ status }) => status === 200);
  expect(stored[1].body).toMatchObject({ nonce: stored[0].body.nonce, enforce_nonce: true });
});

test.each(["before", "after"])(
  "killed %s Discord stores a part, and back when the nonce has expired: each part once",
  async (moment) => {
    const same = Array(4).fill(FOUR[0]);
    const bot = await startBot({ script: [same[0], same.join("\n\n"), "Next."] });
    await bot.ask("one");
    for (const skip of [0, 2]) {
      const killed = killAt(bot, moment, POST, { skip });
      if (skip === 0) bot.discord.say("two");
      else await bot.boot({ until: /gateway is ready/ });
      await killed;
      bot.discord.passTime(HOUR);
    }
    await bot.boot();
    bot.discord.say("three");
    await expect.poll(() => bot.discord.texts().at(-1)).toBe("Next.");
    expect(bot.discord.texts()).toEqual([same[0], ...same, "Next."]);
  },
);

test("a 429 on the second part is waited out, and errors of the server or a proxy are tried again", async () => {
  const bot = await startBot({ script: [FOUR.join("\n\n")] });
  bot.discord.fail(POST, { skip: 1, status: 429, body: { retry_after: 0.6 } });
  bot.discord.fail(({ body }) => body?.content === FOUR[2], { status: 502 });
  bot.discord.fail(({ body }) => body?.content === FOUR[3], { status: 403, body: "<html>Blocked</html>" });
  await bot.ask("hello");
  expect(await bot.replies(4)).toEqual(FOUR);
  const [, limited, repeated] = bot.discord.requested(POST);
  expect(repeated.at - limited.at).toBeGreaterThanOrEqual(600);
});

test("a 429 in HTML pauses every request, and its page stays out of the log", async () => {
  const bot = await startBot({ script: ["One.", "Two."] });
  const { discord, gateway } = bot;
  discord.fail(POST, { status: 429, body: "<html>Error 1015</html>" });
  discord.say("one");
  await gateway.waitFor(/pause in all requests. seconds=60/);
  discord.say("two");
  await expect.poll(() => bot.model.requests.length).toBe(2);
  await gateway.stop();
  expect(discord.requested(POST)).toHaveLength(1);
  expect(discord.requested(/typing/).length).toBeLessThanOrEqual(1);
  expect(gateway.stderr).not.toContain("1015");
});

test("an answer wakes an archived thread, and one for a locked thread is reported without blocking others", async () => {
  const [first, second] = [held(echo), held(echo)];
  const bot = await startBot({ script: [first, second, echo] });
  const thread = bot.discord.world.addThread(CHANNEL);
  for (const [step, state] of [
    [first, "archived"],
    [second, "locked"],
  ]) {
    bot.discord.say(state, { channel: thread.id });
    await step.reached;
    thread.thread_metadata[state] = true;
    step.release();
    await bot.replies(1, thread.id);
  }
  expect((await bot.replies(1, SYSTEM_CHANNEL))[0]).toMatch(/could not be delivered.*Thread is locked/);
  expect(bot.discord.texts(thread.id)).toEqual(["You said: archived"]);
  expect(await bot.ask("hello")).toBe("You said: hello");
});

test("a notice for a forum opens one post, even when the connection is cut", async () => {
  const bot = await startBot({ script: () => failsWith(401), keys: { system_channel: FORUM } });
  bot.discord.fail(/POST .*\/threads$/, { cut: "after" });
  await bot.ask("one");
  await expect.poll(() => bot.discord.requested(/threads\/active/).length).toBe(1);
  await bot.gateway.stop();
  const posts = [...bot.discord.world.channels.values()].filter(({ parent_id }) => parent_id === FORUM);
  expect(posts.flatMap(({ id }) => bot.discord.texts(id))).toEqual([expect.stringContaining("got no answer")]);
});

test("notices can go to a person's DMs", async () => {
  const bot = await startBot({ script: () => failsWith(401), keys: { system_channel: { user_id: OWNER.id } } });
  await bot.ask("one");
  expect((await bot.replies(1, bot.discord.dm()))[0]).toContain("got no answer");
});
