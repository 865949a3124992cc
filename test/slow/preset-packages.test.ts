// The presets that run an npm package, each at the version that it pins. Needs the npm registry.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { sendJson, startApi } from "../support/api.ts";
import { startChromium } from "../support/chromium.ts";
import { presetHome } from "../support/presets.ts";
import { ROOT } from "../support/talaria.ts";

let installed;

beforeAll(() => {
  installed = mkdtempSync(join(tmpdir(), "talaria-packages-"));
  const pinned = ["chrome", "firecrawl", "context7"].map(
    (name) => parse(readFileSync(join(ROOT, `src/hub/presets/${name}.yaml`), "utf8")).integration.args[1],
  );
  execFileSync("npm", ["install", "--prefix", installed, "--ignore-scripts", "--no-audit", "--no-fund", ...pinned]);
  return () => rmSync(installed, { recursive: true, force: true });
});

/** Offline, npx runs the copy in the current folder, provided that it is the pinned version. */
const offlineHome = () => presetHome({ ".npmrc": "offline=true\nupdate-notifier=false\n" }, { cwd: installed });

test("chrome looks at a running browser freely, and asks before it acts or writes a file", async () => {
  const site = await startApi({
    "/": (response) => response.writeHead(200, { "content-type": "text/html" }).end("<h1>Timetable</h1>"),
  });
  const chromium = await startChromium(site.url);
  const { add, refusal, call, verdicts } = offlineHome();
  expect(await refusal("chrome", { url: site.url })).toContain("list_pages");
  await add("chrome", { url: `http://127.0.0.1:${chromium.port}` });
  expect((await call("chrome.list_pages")).text).toContain(site.url);
  expect((await call("chrome.take_snapshot", { pageId: 1 })).text).toContain("Timetable");
  expect((await call("chrome.take_snapshot", { pageId: 1, filePath: "page.txt" })).text).toMatch(/^approval_required/);
  const { ask } = await verdicts();
  expect(ask).toEqual(
    expect.arrayContaining([
      "click",
      "fill",
      "evaluate_script",
      "navigate_page",
      "upload_file",
      "list_network_requests",
    ]),
  );
});

test("firecrawl scrapes freely, and asks before it crawls, clicks or uploads a file", async () => {
  const keyed =
    (answer) =>
    (response, { headers, body }) => {
      if (headers.authorization !== "Bearer fc-the-right-key")
        return sendJson(response, 401, { success: false, error: "Unauthorized: Invalid token" });
      sendJson(response, ...answer(body.length > 0 ? JSON.parse(body) : {}));
    };
  const api = await startApi({
    "/v2/team/credit-usage": keyed(() => [200, { success: true, data: { remainingCredits: 500 } }]),
    "/v2/scrape": keyed(({ url }) => [200, { success: true, data: { markdown: `# The page at ${url}` } }]),
    "/v2/search": keyed(() => [402, { success: false, error: "Insufficient credits" }]),
  });
  const { add, refusal, call, verdicts } = offlineHome();
  expect(await refusal("firecrawl", { url: api.url, api_key: "fc-a-wrong-key" })).toContain("firecrawl_credit_usage");
  await add("firecrawl", { url: api.url, api_key: "fc-the-right-key" });
  const url = "https://example.com/";
  expect((await call("firecrawl.firecrawl_scrape", { url })).text).toContain("# The page at");
  const clicking = await call("firecrawl.firecrawl_scrape", { url, actions: [{ type: "click", selector: "#buy" }] });
  expect(clicking.text).toMatch(/^approval_required/);
  expect(await call("firecrawl.firecrawl_search", { query: "bus" })).toMatchObject({
    isError: true,
    text: expect.stringMatching(/402|credits/),
  });
  const { ask } = await verdicts();
  expect(ask).toEqual(
    expect.arrayContaining(
      ["crawl", "agent", "interact", "parse", "monitor_delete"].map((name) => `firecrawl_${name}`),
    ),
  );
});

test("context7 works without a key, and a wrong one is refused", async () => {
  const api = await startApi({
    "/v2/libs/search": (response, { headers }) =>
      headers.authorization
        ? sendJson(response, 401, {})
        : sendJson(response, 200, { results: [{ id: "/facebook/react", title: "React" }] }),
    "/v2/context": (response, { url }) =>
      url.includes("react")
        ? response.end("useState keeps a value.")
        : sendJson(response, 429, {}, { "retry-after": "60" }),
  });
  const { add, refusal, call } = offlineHome();
  expect(await refusal("context7", { url: api.url, api_key: "ctx7sk-wrong-key" })).toContain("Invalid API key");
  expect((await add("context7", { url: api.url })).stdout).toContain("0 will ask");
  expect((await call("context7.query-docs", { libraryId: "/facebook/react", query: "state" })).text).toContain(
    "keeps a value",
  );
  expect(await call("context7.query-docs", { libraryId: "/vuejs/core", query: "state" })).toMatchObject({
    isError: true,
  });
});
