import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHANNEL, OWNER } from "../fakes/discord/index.ts";
import { calls } from "../fakes/model.ts";
import { said, startAgent } from "../support/agent.ts";
import { writeHermesState } from "../support/hermes-state.ts";
import { makeFolder, run, snapshotOf } from "../support/talaria.ts";

const KEY = `agent:main:discord:group:${CHANNEL}:${OWNER.id}`;
const call = JSON.stringify([
  { id: "c1", type: "function", function: { name: "terminal", arguments: '{"command":"ls"}' } },
]);

function hermesHome() {
  const home = makeFolder({
    "config.yaml": "# Mine\ntimezone: Europe/Paris\n",
    ".env": "\uFEFFSOME_API_KEY=sk-hermes-secret\r\nEMPTY=\r\n",
    "memories/MEMORY.md": "Takes the tram\r\n§\r\nLives in Sète",
    "skills/home/lights/SKILL.md": "---\nname: lights\ndescription: Switch lights\n---\nSteps.",
    "skills/.hub/lock.json": "{}",
    "mcp-tokens/linear.json": '{"access_token":"t"}',
    "auth.json": "{}",
    "workspace/AGENTS.md": "Be brief.",
    "cron/jobs.json": JSON.stringify({
      jobs: [{ id: "0123456789ab", name: "news", prompt: "News", schedule: { kind: "cron", expr: "0 9 * * *" } }],
    }),
  });
  const picture = `\0json:${JSON.stringify([
    { type: "text", text: "See" },
    { type: "image_url", image_url: { url: "data:x" } },
  ])}`;
  writeHermesState(home, [
    {
      id: "old",
      source: "discord",
      session_key: KEY,
      started_at: 1,
      messages: [{ role: "user", content: "Long ago" }],
    },
    {
      id: "live",
      source: "discord",
      session_key: KEY,
      messages: [
        { role: "user", content: "Summarised away", active: 0, compacted: 1 },
        { role: "user", content: picture },
        { role: "assistant", content: null, tool_calls: call },
        { role: "tool", content: "key=sk-hermes-secret", tool_call_id: "c1", tool_name: "terminal" },
        { role: "session_meta", content: null },
        { role: "assistant", content: "Seen" },
        { role: "user", content: "Taken back", active: 0 },
      ],
    },
  ]);
  return home;
}

const importing = async (home, source, ...flags) => await run(home, ["import", "hermes", source, "--json", ...flags]);

test("a dry run writes nothing, a real one brings all, a second adds only what is new, and the source never changes", async () => {
  const [source, home] = [hermesHome(), makeFolder({ "memories/MEMORY.md": "Takes the tram" })];
  const [before, empty] = [snapshotOf(source), snapshotOf(home)];
  const planned = (await importing(home, source, "--dry-run")).json();
  expect(snapshotOf(home)).toEqual(empty);

  const done = (await importing(home, source)).json();
  expect(done).toEqual(planned);
  const files = ["config.yaml", "skills/home/lights/SKILL.md", "mcp-tokens/linear.json"];
  expect(done.carried).toEqual({ files, variables: 1, memories: 1, jobs: 1, conversations: 2, messages: 7 });
  expect(done.left).toEqual([expect.stringMatching(/^auth\.json/), expect.stringMatching(/^workspace/)]);
  expect(readFileSync(join(home, "memories/MEMORY.md"), "utf8")).toBe("Takes the tram\n§\nLives in Sète");
  expect([".env", "mcp-tokens/linear.json"].map((file) => statSync(join(home, file)).mode & 0o777)).toEqual([
    0o600, 0o600,
  ]);
  expect(snapshotOf(source)).toEqual(before);

  writeHermesState(source, [{ id: "live", messages: [{ role: "user", content: "One more" }] }]);
  expect((await importing(home, source)).json().carried).toEqual({
    files: [],
    variables: 0,
    memories: 0,
    jobs: 0,
    conversations: 0,
    messages: 1,
  });
});

test("a Discord conversation goes on where Hermes left it", async () => {
  const source = hermesHome();
  const agent = await startAgent(["Still here"], { before: ({ home }) => importing(home, source) });
  expect(await agent.say("Hello again")).toBe("Still here");
  expect(said(agent.model.requests[0])).toEqual(["See", "", "key=[secret]", "Seen", "Hello again"]);

  writeHermesState(source, [{ id: "live", messages: [{ role: "user", content: "Meanwhile" }] }]);
  const { left } = (await importing(agent.home, source)).json();
  expect(left).toContain("config.yaml: this home has another, which is kept.");
  expect(left.at(-1)).toContain("has gone on in both places");
});

test("a wrong folder is refused, and a damaged history stops nothing else", async () => {
  const home = makeFolder();
  expect(await importing(home, makeFolder())).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("not a Hermes home"),
  });
  const result = await importing(home, makeFolder({ "state.db": "torn ".repeat(500), "SOUL.md": "Be kind" }));
  expect(result.code).toBe(1);
  expect(result.json()).toMatchObject({
    carried: { files: ["SOUL.md"] },
    left: [expect.stringMatching(/^state\.db could not be imported/)],
  });
});

test("a tool that a Hermes hook guards is blocked, and the settings say so", async () => {
  const hooks = { pre_tool_call: [{ matcher: "mcp__errands__se.*", command: "check.sh" }] };
  const script = [calls("mcp_errands_send"), calls("mcp_errands_look"), (request) => said(request).join("|")];
  const agent = await startAgent(script, { withDiscord: false, config: { hooks } });
  expect(await agent.ask("Go")).toMatch(/Not run: a pre_tool_call hook.*look done/);
  expect(agent.errands.calls.map(({ name }) => name)).toEqual(["look"]);
  expect(agent.process.stderr).toContain("the tools that they guard are blocked");
});

test("a long history is indexed as it comes, with progress", async () => {
  const [source, home] = [makeFolder(), makeFolder()];
  const messages = Array.from({ length: 10_001 }, (_, index) => ({ role: "user", content: `Note ${index}` }));
  writeHermesState(source, [{ id: "long", messages }]);
  expect((await importing(home, source)).stderr).toContain("10000/10001 messages read\n10000/10001 messages indexed");
  const { stdout, stderr } = await run(home, ["sessions", "search", "10000"]);
  expect([stdout, stderr]).toEqual([expect.stringContaining("Note 10000"), ""]);
});
