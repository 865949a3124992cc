import { cpSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { SERVERS } from "../../src/servers/registry.ts";
import { HOSTED_TOKEN, startHosted } from "../fakes/hosted.ts";
import { startHub } from "../support/hub.ts";
import { presetHome } from "../support/presets.ts";
import { makeFolder, ROOT, run, writeFiles } from "../support/talaria.ts";

const NAMES =
  `arkeep chrome cloudflare cloudflare-browser context7 datagouv dockhand documents excalidraw firecrawl github
  google-maps grepapp gtfs moodle naurio ocis open-meteo openlegi pelican pocket-id spotify`.split(/\s+/);
const CALENDAR = `BEGIN:VCALENDAR\nVERSION:2.0\nBEGIN:VEVENT\nUID:1\nDTSTART:20300107T080000Z\nDTEND:20300107T100000Z
SUMMARY:Algebra\nEND:VEVENT\nEND:VCALENDAR\n`;

/** A preset of the user's own, for the stand-in of GitHub. */
const FORGE = {
  about: "My forge",
  settings: { url: { about: "its address", type: "url", required: true }, token: { about: "a token", secret: true } },
  integration: { url: "{{url}}/mcp", headers: { Authorization: "Bearer {{token}}" } },
  check: { tool: "get_me" },
  policy: [{ match: ["list_commits", "get_file_*"], action: "ask" }],
};

async function startGitHub() {
  const service = await startHosted("github");
  onTestFinished(service.close);
  return service;
}

test("every preset has a check, a section in the manual, pinned packages, and no address that cannot be changed", async () => {
  const presets = (await presetHome().hub("presets", "--json")).json();
  const manual = readFileSync(join(ROOT, "docs/integrations.md"), "utf8");
  expect(presets.map(({ name }) => name)).toEqual(NAMES);
  for (const { name, check, integration, server, settings } of presets) {
    expect(check.tool, name).not.toEqual([]);
    expect(manual).toContain(`| \`${name}\``);
    expect(JSON.stringify(integration), name).not.toContain("://");
    expect(integration.command !== "npx" || /.@\d+\.\d+\.\d+$/.test(integration.args[1]), name).toBe(true);
    if (!server) continue;
    const theirs = Object.entries(SERVERS[server].settings);
    expect(Object.keys(settings).sort(), name).toEqual(theirs.map(([key]) => key).sort());
    for (const [key, { required = false, secret }] of theirs) {
      expect(settings[key], `${name} ${key}`).toMatchObject({ required, ...(secret === true && { secret }) });
    }
  }
});

test("a key goes to the vault, and an export names the preset and applies again", async () => {
  const { url } = await startGitHub();
  const { home, hub, call } = presetHome();
  await hub(
    "add",
    "github",
    "--name",
    "work",
    `--url=${url}`,
    "--token",
    HOSTED_TOKEN,
    "--header",
    "X-Key: another-secret",
  );
  await hub("export", "hub.yaml");
  const placeholder = expect.stringMatching(/^\$\{HUB_WORK_\w+\}$/);
  expect(parse(readFileSync(join(home, "hub.yaml"), "utf8")).integrations).toEqual({
    work: { preset: "github", settings: { url, token: placeholder }, headers: { "X-Key": placeholder } },
  });
  await hub("apply", "hub.yaml");
  expect((await call("work.get_me")).text).toContain("ada");

  const files = readdirSync(home, { withFileTypes: true, recursive: true }).filter((entry) => entry.isFile());
  const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join("");
  expect(stored).not.toMatch(new RegExp(`${HOSTED_TOKEN}|another-secret`));
  await hub("remove", "work");
  expect((await hub("secret", "list", "--json")).json()).toEqual([]);
});

test("a preset's rule is named, and gives way to the owner's rules", async () => {
  const { url } = await startGitHub();
  const file = {
    integrations: { forge: { preset: "github", settings: { url, token: "${FORGE}" } } },
    policies: [{ match: "forge.merge_*", action: "block" }],
    toolkits: { loose: { policies: [{ match: "forge.*", action: "allow" }] } },
  };
  const { hub, verdicts } = presetHome({ "hub.yaml": file, ".env": `FORGE=${HOSTED_TOKEN}\n` });
  await hub("apply", "hub.yaml");
  const alerts = "forge.list_secret_scanning_alerts";
  expect((await hub("policy", "explain", alerts)).stdout).toContain(
    "ask, because rule 1 of the preset github (forge.*secret_scanning*) decides",
  );
  expect((await hub("policy", "explain", alerts, "--toolkit", "loose")).stdout).toContain(
    "allow, because rule 1 of the toolkit loose",
  );
  expect((await verdicts()).block).toEqual(["merge_pull_request"]);
});

test("a preset in the home is added like any other, and a running hub takes its changes at a refresh", async () => {
  const { url } = await startGitHub();
  const { home, hub, add } = presetHome({ "presets/forge.yaml": FORGE });
  await add("forge", { url: url.replace(/mcp$/, ""), token: HOSTED_TOKEN });
  const running = await startHub(undefined, { home });
  const client = await running.connect();
  const offered = async () => (await client.listTools()).tools.map(({ name }) => name);
  expect(await offered()).toContain("forge_push_files");

  writeFiles(home, { "presets/forge.yaml": { ...FORGE, policy: [{ match: "push_*", action: "block" }] } });
  await hub("refresh", "forge");
  await expect.poll(offered).not.toContain("forge_push_files");
});

test.each([
  [["add", "gihub"], 1, "Did you mean github?"],
  [["add", "github"], 2, /needs --token.*personal-access-tokens/],
  [["add", "github", "--tokn", "x"], 2, "has no setting --tokn"],
  [["add", "dockhand", "--url", "dockhand:3000"], 1, "url: expected an http or https URL"],
  [["add", "shop", "./shop.json", "--bse-url", "x"], 2, "There is no option --bse-url"],
  [["add", "documents", "my-folder"], 1, "For the preset documents, write each setting as --name value"],
  [["add", "broken"], 1, /broken.yaml:\d+: polcy: unknown key. Did you mean policy/],
  [["apply", "hub.yaml"], 1, "has no setting icss. Did you mean ics?"],
])("hub %j is refused with its cause", async (words, code, cause) => {
  const { attempt } = presetHome({
    "presets/broken.yaml": { about: "x", server: "timetable", polcy: [] },
    "hub.yaml": { integrations: { school: { preset: "naurio", settings: { icss: "a.ics" } } } },
  });
  const result = await attempt(...words);
  expect(result.stderr).toMatch(cause);
  expect(result.code).toBe(code);
});

test("one of our servers is found again after the package has moved, and a path counts from the hub file", async () => {
  const place = makeFolder();
  for (const part of ["bin", "dist", "package.json"])
    cpSync(join(ROOT, part), join(place, "old", part), { recursive: true });
  const from = (folder) => ({ command: [process.execPath, join(place, folder, "bin/talaria.js")], cwd: place });
  const home = makeFolder({
    "school/classes.ics": CALENDAR,
    "school/hub.yaml": { integrations: { school: { preset: "naurio", settings: { ics: "classes.ics" } } } },
  });
  expect((await run(home, ["hub", "apply", join(home, "school/hub.yaml")], from("old"))).code).toBe(0);
  renameSync(join(place, "old"), join(place, "new"));
  const options = { ...from("new"), env: { TZ: "Asia/Tokyo" } };
  const called = await run(home, ["hub", "call", "school.first_class", '{"day": "2030-01-07"}'], options);
  expect(called.json().structuredContent.event).toMatchObject({ title: "Algebra", start: "2030-01-07T17:00:00+09:00" });
});
