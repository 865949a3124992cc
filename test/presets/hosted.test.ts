// The presets of hosted MCP servers, and of ownCloud's program, each against a stand-in.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { HOSTED_TOKEN, startHosted } from "../fakes/hosted.ts";
import { calls } from "../fakes/model.ts";
import { startOAuthService } from "../fakes/oauth.ts";
import { startAgent } from "../support/agent.ts";
import { LOGIN_LINK, newBrowser } from "../support/browser.ts";
import { presetHome } from "../support/presets.ts";
import { ROOT, run, start } from "../support/talaria.ts";

const token = HOSTED_TOKEN;

async function hosted(name) {
  const service = await startHosted(name);
  onTestFinished(service.close);
  return { service, url: service.url, ...presetHome() };
}

test("cloudflare searches freely, and asks before it runs a script", async () => {
  const { service, url, add, call, verdicts } = await hosted("cloudflare");
  await add("cloudflare", { url, token });
  expect(await verdicts()).toEqual({ allow: ["search"], ask: ["execute"], block: [] });
  expect((await call("cloudflare.execute", { code: "async () => 1" })).text).toMatch(/^approval_required/);
  expect(service.calls.map(([name]) => name)).toEqual(["search"]);
});

test("cloudflare without a token waits for a login", async () => {
  const service = await startOAuthService();
  onTestFinished(service.close);
  const { home, add, call } = presetHome();
  expect((await add("cloudflare", { url: service.url })).stderr).toContain("talaria hub login cloudflare");
  const login = start(home, ["hub", "login", "cloudflare", "--no-browser"]);
  await newBrowser().open((await login.waitFor(LOGIN_LINK))[1]);
  expect(await login.exited).toBe(0);
  expect((await call("cloudflare.read")).text).toBe("Buy milk");
});

test("cloudflare-browser renders pages in the chosen account, and asks before a crawl", async () => {
  const { url, add, refusal, call, verdicts } = await hosted("cloudflare-browser");
  expect(await refusal("cloudflare-browser", { url, token })).toContain("several accounts");
  await add("cloudflare-browser", { url, token, account: "a1" });
  expect((await verdicts()).ask).toEqual(["cancel_crawl", "kill_browser_session", "start_crawl"]);
  const render = () => call("cloudflare-browser.get_url_markdown", { url: "https://example.com" });
  expect((await render()).text).toContain("# The page at");
  expect(await render()).toMatchObject({ isError: true, text: expect.stringContaining("429") });
});

test("openlegi refuses a wrong token, and pages through the law", async () => {
  const { url, add, refusal, call, verdicts } = await hosted("openlegi");
  expect(await refusal("openlegi", { url, token: "a-wrong-token" })).toMatch(/401[^]*Copy the token/);
  await add("openlegi", { url, token });
  expect((await verdicts()).ask).toEqual([]);
  const { text } = await call("openlegi.rechercher_dans_texte_legal", { search: "bail", page_number: 2 });
  expect(JSON.parse(text)).toEqual(["article-11", "article-12"]);
});

test("datagouv allows all its tools, and pages", async () => {
  const { url, add, call } = await hosted("datagouv");
  expect((await add("datagouv", { url })).stdout).toContain("10 tools, 10 allowed");
  expect((await call("datagouv.search_datasets", { query: "bus", page: 2 })).text).toBe('["dataset-21"]');
  expect((await call("datagouv.get_dataset_info", { dataset_id: "x" })).text).toContain("not found");
});

test("github reads and pages, and asks before it writes or shows a leaked secret", async () => {
  const { service, url, add, call, verdicts } = await hosted("github");
  await add("github", { url, token, toolsets: "repos,issues" });
  expect(service.headers.get("x-mcp-toolsets")).toBe("repos,issues");
  expect(service.headers.has("x-mcp-readonly")).toBe(false);
  expect((await verdicts()).allow).toEqual(["get_me", "list_commits", "get_file_contents"]);
  expect((await call("github.list_commits", { owner: "ada", repo: "notes", page: 2 })).text).toBe('["commit-31"]');
  expect(await call("github.list_commits", { owner: "ada", repo: "none" })).toMatchObject({ isError: true });
});

test("grepapp searches without a key", async () => {
  const { service, url, add, call } = await hosted("grepapp");
  await add("grepapp", { url });
  expect((await call("grepapp.searchGitHub", { query: "useState(", language: ["TSX"] })).text).toContain("ada/notes");
  expect(service.headers.has("authorization")).toBe(false);
});

test("an Excalidraw drawing reaches a Discord user as a link, and the widget's tools are not offered", async () => {
  const { service, url } = await hosted("excalidraw");
  const elements = [{ id: "a", type: "rectangle", x: 0, y: 0, width: 100, height: 50 }];
  const json = JSON.stringify({ type: "excalidraw", version: 2, elements, appState: {} });
  const draw = "mcp_hub_excalidraw_export_to_excalidraw";
  const agent = await startAgent([calls(draw, { json }), ({ text }) => `Here: ${text.match(/https:\S+/)}`], {
    command: ["up"],
    before: ({ home }) => run(home, ["hub", "add", "excalidraw", "--url", url]),
  });
  const [link] = (await agent.say("Draw a box")).match(/https:\S+/);
  expect(service.scenes.get(link)).toBe(json);
  const offered = agent.model.requests[0].body.tools
    .map((tool) => tool.function)
    .filter(({ name }) => /excalidraw/.test(name));
  expect(offered).toMatchObject([{ name: draw, description: expect.stringContaining("A shape has no label") }]);
});

test("ocis starts ownCloud's program with its variables, and believes none of its annotations", async () => {
  const launcher = `#!${process.execPath}\nimport(${JSON.stringify(join(ROOT, "test/programs/ocis-mcp.ts"))});\n`;
  const { home, add, refusal, call, verdicts } = presetHome({ "ocis-mcp-server": launcher });
  const settings = {
    url: "http://127.0.0.1:9200",
    username: "ada",
    insecure: true,
    program: join(home, "ocis-mcp-server"),
  };
  chmodSync(settings.program, 0o755);
  expect(await refusal("ocis", { ...settings, token: "a-wrong-token" })).toContain("HTTP 401");
  await add("ocis", { ...settings, token: "the-app-token" });
  expect((await call("ocis.ocis_list_files")).text).toBe("list_files as ada");
  expect((await verdicts()).allow.join(" ")).toBe(
    "ocis_get_me ocis_list_files ocis_download_file ocis_search ocis_find_and_download",
  );
});
