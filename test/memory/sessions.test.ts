import { readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseQuery } from "../../src/search/terms.ts";
import { CHANNEL, FRIEND, GUILD, OTHER_CHANNEL, OWNER } from "../fakes/discord/index.ts";
import { storeHistory } from "../support/history.ts";
import { writeFiles } from "../support/talaria.ts";
import { doing, startObedient } from "./support.ts";

const ADA = "agent:main:api_server:dm:ada";
const DAY_MS = 86_400_000;

test("a search is blind to accents, case and endings, and a conversation can be read around a hit", async () => {
  const agent = await startObedient();
  const texts = [
    "L'été, ma sœur va à l'ÉCOLE de Besançon",
    "The deployment of GitHub runners failed",
    `${"Filler. ".repeat(200)}Will owns the red kayak.${" More.".repeat(200)}`,
    "我们明天去北京开会",
    "The kayak is not red",
  ];
  storeHistory(agent.home, [{ id: "old", key: ADA, texts }]);
  async function found(query) {
    const answer = await agent.call("session_search", { query });
    return [...answer.matchAll(/session old, message (\d+)/g)].map(([, seq]) => Number(seq)).sort((a, b) => a - b);
  }
  const cases = { "ecole besancon soeur": [1], ÉTÉ: [1], "github runner fails": [2], "deploy*": [2], 北京: [4] };
  const syntax = { '"red kayak"': [3], "kayak NOT owns": [5], "école OR runners": [1, 2], Will: [3], zebra: [] };
  for (const [query, seqs] of Object.entries({ ...cases, ...syntax })) {
    expect(await found(query), query).toEqual(seqs);
    await agent.ask("/undo");
  }
  expect(await agent.call("session_search", { query: "owns zebra" })).toMatch(/No message has all[^]*….*Will owns.*…/);
  const around = await agent.call("session_search", { session_id: "old", around_message_id: 4, window: 1 });
  expect(around.match(/message \d/g)).toEqual(["message 3", "message 4", "message 5"]);
  expect(await agent.call("session_search", {})).toContain("The kayak is not red");
});

test("any text makes a query that the index accepts", async () => {
  using db = new DatabaseSync(":memory:");
  db.exec("create virtual table words using fts5(text, audience, tokenize = 'ascii')");
  db.exec("insert into words values ('plain', 'hidden')");
  const piece = fc.constantFrom(
    ..."\" ( ) * : ^ - + { } , NOT OR AND NEAR audience hidden é 北 \0 '".split(" "),
    " ",
    " ",
  );
  const text = fc.array(fc.oneof(piece, fc.string({ unit: "binary" })), { size: "medium" }).map((all) => all.join(""));
  const holds = (query) => {
    const { strict, loose } = parseQuery(query);
    for (const expression of [...strict, ...loose])
      expect(db.prepare("select * from words where words match ?").all(`text: (${expression})`)).toEqual([]);
  };
  await fc.assert(fc.property(text, holds), { seed: 7, numRuns: 1000 });
});

test("a search finds only what everyone who reads its answer may see", async () => {
  const agent = await startObedient({
    withDiscord: true,
    config: { discord: { free_response_channels: [CHANNEL, OTHER_CHANNEL], history_backfill: false } },
  });
  const { discord } = agent;
  const thread = (type) => discord.world.addChannel({ type, guild_id: GUILD, parent_id: CHANNEL, name: "side" }).id;
  const places = {
    ownersDm: { channel: discord.dm(OWNER) },
    friendsDm: { channel: discord.dm(FRIEND), from: FRIEND },
    channel: { channel: CHANNEL },
    otherChannel: { channel: OTHER_CHANNEL, from: FRIEND },
    publicThread: { channel: thread(11), from: FRIEND },
    privateThread: { channel: thread(12) },
  };
  async function say(text, place) {
    const count = discord.texts(place.channel).length;
    discord.say(text, place);
    await expect.poll(() => discord.texts(place.channel).length).toBeGreaterThan(count);
    return discord.texts(place.channel).slice(count).join("\n");
  }
  for (const [name, place] of Object.entries(places)) await say(`Walrus at ${name}`, place);
  for (const user of ["ada", OWNER.id, ""]) await agent.ask(`Walrus at api${user}`, user);
  storeHistory(agent.home, [
    { id: "moved", key: `agent:main:discord-frflo:group:77:${OWNER.id}`, texts: ["Walrus at imported"] },
    { id: "unknown", key: "hermes:1", texts: ["Walrus at unknown"] },
  ]);

  const search = doing(["session_search", { query: '"walrus at"', limit: 20 }]);
  const namesIn = (text) =>
    [...new Set([...text.matchAll(/Walrus at (\w+)/g)].map(([, name]) => name))].sort((a, b) => a.localeCompare(b));
  async function seenFrom(place) {
    await say(search, place);
    const seen = namesIn(agent.model.requests.at(-1).text);
    await say("/undo", place);
    return seen;
  }
  expect(await seenFrom(places.ownersDm)).toEqual(["channel", "imported", "ownersDm", "privateThread"]);
  expect(await seenFrom(places.friendsDm)).toEqual(["friendsDm", "otherChannel", "publicThread"]);
  expect(await seenFrom(places.channel)).toEqual(["channel", "publicThread"]);
  expect(await seenFrom(places.publicThread)).toEqual(["channel", "publicThread"]);
  expect(await seenFrom(places.privateThread)).toEqual(["privateThread"]);
  expect(namesIn(await agent.ask(search, OWNER.id))).toEqual([`api${OWNER.id}`]);
  expect(namesIn(await agent.ask(search, ""))).toEqual([]);
  expect(await agent.call("session_search", { session_id: "moved" })).toContain("Nothing was found");
  expect(namesIn(await agent.call("session_search", {}))).toEqual([]);
  expect(namesIn((await agent.cli("chat", "-q", search)).stdout)).toHaveLength(11);
});

test("a damaged, locked or outdated index stops no turn, and is built again", async () => {
  const agent = await startObedient();
  const path = join(agent.home, "sessions-index.db");
  const search = async (query) => (await agent.cli("sessions", "search", query, "--json")).json().length;
  const filler = Array.from({ length: 2500 }, (_, n) => `Line ${n}`);
  storeHistory(agent.home, [{ id: "bulk", key: ADA, texts: ["The heron came", ...filler] }]);
  expect(await search("heron")).toBe(1);

  const damage = {
    header: () => writeFileSync(path, "Not a database at all, though long enough to be looked at"),
    pages: () => writeFileSync(path, readFileSync(path).fill(0xa5, 8192)),
    absence: () => rmSync(path),
  };
  for (const [word, harm] of Object.entries(damage)) {
    harm();
    expect(await agent.ask(`Spoiled ${word}`)).toBe("Noted.");
    expect(await agent.call("session_search", { query: word })).toContain(`Spoiled ${word}`);
  }
  {
    using index = new DatabaseSync(path);
    index.exec("begin exclusive");
    expect(await agent.ask("While it is locked")).toBe("Noted.");
  }

  // As after a restore: other messages stand where the indexed ones did.
  agent.rows("delete from messages");
  storeHistory(agent.home, [{ id: "restored", key: ADA, texts: ["The egret came", ...filler, ...filler] }]);
  expect([await search("egret"), await search("heron")]).toEqual([1, 0]);
});

test("conversations are listed, shown, exported, deleted and pruned", async () => {
  const agent = await startObedient();
  const old = (id, days) => ({ id, key: "agent:main:cli:dm:1", at: Date.now() - days * DAY_MS, texts: [`Of ${id}`] });
  storeHistory(agent.home, [old("ancient", 400), old("older", 100), old("recent", 10)]);
  await agent.ask("My locker code is in the blue tin");
  const ids = async () => (await agent.cli("sessions", "--json")).json().map(({ id }) => id);
  const [live, ...rest] = await ids();
  expect(rest).toEqual(["recent", "older", "ancient"]);
  expect((await agent.cli("sessions", "show", live.slice(0, 8))).stdout).toMatch(
    /user\n {2}My locker[^]*assistant\n {2}Noted/,
  );
  const exported = (await agent.cli("sessions", "export", "-", "--source", "cli")).stdout.trim().split("\n");
  expect(exported.map((line) => JSON.parse(line).messages[0].content)).toEqual(["Of ancient", "Of older", "Of recent"]);

  expect((await agent.cli("sessions", "search", "locker")).stdout).toContain("blue tin");
  await agent.cli("sessions", "delete", live);
  expect(agent.file("sessions-index.db")).toBeUndefined();
  expect(JSON.stringify([agent.rows("select * from inbox"), agent.rows("select * from messages")])).not.toContain(
    "locker",
  );
  expect(await agent.ask("Hello again")).toBe("Noted.");

  expect((await agent.cli("sessions", "prune")).code).toBe(2);
  expect((await agent.cli("sessions", "prune", "--older-than", "365", "--yes")).stdout).toContain("deleted: 1");
  agent.reconfigure({ sessions: { auto_prune: true } });
  await agent.restart();
  await expect.poll(() => agent.rows("select id from conversations where channel = 'cli'")).toEqual([{ id: "recent" }]);
});

test("conversations are dated in the home's time zone", async () => {
  const agent = await startObedient();
  agent.reconfigure({ timezone: "Asia/Tokyo" });
  storeHistory(agent.home, [{ id: "dated", key: ADA, at: Date.parse("2027-06-01T20:00Z"), texts: ["Heron"] }]);
  for (const words of [["list"], ["show", "dated"], ["search", "heron"]])
    expect((await agent.cli("sessions", ...words)).stdout).toContain("2027-06-02 05:00:00");
});

test("a job finds its own earlier runs and nothing else, and what it wants to remember is held", async () => {
  const agent = await startObedient();
  await agent.ask("Walrus in private");
  const search = doing(["session_search", { query: "walrus" }]);
  const remember = doing(["memory", { action: "add", target: "memory", content: "Walrus" }]);
  for (const [name, prompt] of Object.entries({ search, remember }))
    await agent.cli("cron", "create", "0 7 1 1 *", prompt, "--name", name, "--deliver", "local");
  const output = async (name) => (await agent.cli("cron", "run", name)).stdout;

  expect(await output("remember")).toContain("held as write 1");
  expect(await output("search")).toContain("Nothing was found");
  const second = await output("search");
  expect(second).toContain('Job "search"');
  expect(second).not.toMatch(/in private|remember/);
});

test("a file goes with its conversation, and one that nothing refers to goes when it is old", async () => {
  const agent = await startObedient({ withDiscord: true, files: { "cache/attachments/new.txt": "" } });
  const folder = join(agent.home, "cache/attachments");
  const names = () =>
    readdirSync(folder)
      .map((name) => name.replace(/^\d+-/, ""))
      .sort();
  const send = (name) => agent.say(`Read ${name}`, { files: [{ name, data: "Words", type: "text/plain" }] });
  await send("kept.txt");
  await agent.say("/new");
  writeFiles(folder, { "stray.txt": "" });
  for (const name of readdirSync(folder)) if (name !== "new.txt") utimesSync(join(folder, name), 1, 1);
  await agent.restart();
  await expect.poll(names).toEqual(["kept.txt", "new.txt"]);

  await send("private.txt");
  await agent.say("/retry");
  await agent.say(doing(["clarify", { question: "Which?" }]));
  expect(await agent.say("The private one")).toContain("Result");
  await agent.cli("sessions", "delete", (await agent.cli("sessions", "--json")).json()[0].id);
  expect(names()).toEqual(["kept.txt", "new.txt"]);
  expect(JSON.stringify(["inbox", "questions"].map((table) => agent.rows(`select * from ${table}`)))).not.toContain(
    "private",
  );
});
