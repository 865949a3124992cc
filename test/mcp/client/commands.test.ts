import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { makeAuthority } from "../../fakes/certificates.ts";
import { TOOL_NAMES } from "../../fakes/mcp-upstream.ts";
import { freePort, serveHttp } from "../../support/http.ts";
import { child, isRunning, startUpstream, UPSTREAM } from "../../support/mcp-client.ts";
import { makeFolder, run, start } from "../../support/talaria.ts";

const homeWith = (servers, files = {}) => makeFolder({ "config.yaml": { mcp_servers: servers }, ...files });
const read = (home, file) => readFileSync(join(home, file), "utf8");

test("mcp shows each server with its command or URL, state and tool count", async () => {
  const { url } = await startUpstream();
  const home = homeWith({
    local: child(),
    remote: { url },
    broken: { command: "no-such-program" },
    off: { url, enabled: false },
  });
  const { code, stdout, stderr } = await run(home, ["mcp"]);
  expect(code).toBe(0);
  expect(
    stdout
      .trim()
      .split("\n")
      .slice(1)
      .map((line) => line.split(/ {2,}/)),
  ).toEqual([
    ["local", "ready", `${TOOL_NAMES.length}`, `${process.execPath} ${UPSTREAM}`],
    ["remote", "ready", `${TOOL_NAMES.length}`, url],
    ["broken", "failed", "0", "no-such-program"],
    ["off", "disabled", "0", url],
  ]);
  expect(stderr).toContain("no-such-program is not on the PATH");
  expect((await run(home, ["mcp", "list", "remote", "--json"])).json().map(({ name }) => name)).toEqual(TOOL_NAMES);
  expect((await run(home, ["mcp", "test", "remote", "--json"])).json()).toMatchObject({ ok: true, tools: TOOL_NAMES });
  expect(await run(home, ["mcp", "test", "remot"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Did you mean remote?"),
  });
  expect(await run(home, ["mcp", "call", "remote", "echo", "{text"])).toMatchObject({ code: 2, stdout: "" });
});

test("a child sees a minimal environment and its own variables, and no other secret", async () => {
  const weather = { ...child(), env: { CITY: "${CITY}", DATA: "${userHome}${/}data", PORT: 8080 } };
  const home = homeWith({ weather }, { ".env": "CITY=Lyon\nDISCORD_BOT_TOKEN=bot-token-value\n" });
  const result = await run(home, ["mcp", "call", "weather", "about"], {
    env: { OPENAI_API_KEY: "model-key-value", LANG: "C" },
  });
  const { env } = JSON.parse(result.json().content[0].text);
  expect(env).toEqual({
    PATH: expect.any(String),
    HOME: home,
    LANG: "C",
    CITY: "Lyon",
    DATA: `${home}/data`,
    PORT: "8080",
  });
});

test("mcp call prints a large result whole", async () => {
  const result = await run(homeWith({ weather: child() }), ["mcp", "call", "weather", "large", '{"bytes": 5000000}']);
  expect(result.json().content[0].text).toHaveLength(5_000_000);
});

test("Ctrl-C during a call leaves no child behind", async () => {
  const home = homeWith({ weather: child("--stubborn", "--pids", "pids") });
  const running = start(home, ["mcp", "call", "weather", "work", '{"steps": 1000, "stepMs": 100}']);
  await running.waitFor(/1\/1000/);
  expect(await running.stop("SIGINT")).toBe(1);
  await expect.poll(() => isRunning(Number(read(home, "pids")))).toBe(false);
});

describe("mcp test names the cause and the next step", () => {
  async function webPage() {
    const page = await serveHttp((_request, response) =>
      response.writeHead(200, { "content-type": "text/html" }).end("<p>Hello"),
    );
    onTestFinished(page.close);
    return { url: page.url };
  }
  const authority = makeAuthority();
  const expired = async () => ({
    url: (await startUpstream({ tls: authority.issue("server", { days: -1 }) })).url,
    ssl_verify: "ca.pem",
  });
  const guarded = async (token) => ({
    url: (await startUpstream({ token: "right-token" })).url,
    headers: { Authorization: `Bearer ${token}` },
  });
  const leaky = {
    command: "sh",
    args: ["-c", 'echo "Bad key $API_KEY" >&2; exit 2'],
    env: { API_KEY: "wrong-secret" },
  };

  test.each([
    ["a command that is not on the PATH", () => ({ command: "no-such-program" }), /not on the PATH\. Install it/],
    ["an address with no scheme", () => ({ command: "localhost:3000/mcp" }), /not a program\. An address is a url/],
    ["bad arguments", () => child("--colour"), /exited with code 1\. Check its args.*Unknown option '--colour'/s],
    ["a child that prints its key", () => leaky, /exited with code 2.*Bad key \[secret\]/s],
    ["no permission", () => ({ command: "./server.sh" }), /no permission to run \.\/server\.sh\. Make it executable/],
    [
      "a child that never answers",
      () => ({ command: "sh", args: ["-c", "cat >/dev/null"], connect_timeout: 0.2 }),
      /within 0\.2 s.*connect_timeout/,
    ],
    [
      "an unreachable URL",
      async () => ({ url: `http://127.0.0.1:${await freePort()}` }),
      /connection was refused\. Check its url/,
    ],
    ["a web page", webPage, /text\/html, which is not an MCP answer\. Check its url/],
    ["a bad auth header", () => guarded("wrong-secret"), /HTTP 401.*refused the authorization header/],
    ["an unset variable", () => guarded("${WEATHER_TOKEN}"), /needs WEATHER_TOKEN, which is not set\. Add it/],
    [
      "a child's unset variable",
      () => ({ command: "false", env: { KEY: "${WEATHER_KEY}" } }),
      /WEATHER_KEY is not set/,
    ],
    ["an expired certificate", expired, /certificate has expired\. Have the server's certificate renewed/],
    ["an empty entry", () => ({ timeout: 5 }), /neither a command nor a url/],
  ])("for %s", async (_, settings, diagnosis) => {
    const home = homeWith({ weather: await settings() }, { "server.sh": "#!/bin/sh\n", "ca.pem": authority.cert });
    const { code, stdout, stderr } = await run(home, ["mcp", "test", "weather"]);
    expect(stderr).toMatch(diagnosis);
    expect(stderr).not.toContain("wrong-secret");
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  });
});

describe("mcp add and remove", () => {
  test("forget the login of a removed server", async () => {
    const web = { url: `http://127.0.0.1:${await freePort()}`, auth: "oauth" };
    const home = homeWith({ web }, { "mcp-tokens/web.json": '{"access_token":"a"}', "mcp-tokens/other.json": "{}" });
    expect((await run(home, ["mcp", "rm", "web"])).code).toBe(0);
    expect(readdirSync(join(home, "mcp-tokens"))).toEqual(["other.json"]);
  });

  test("keep the rest of the file, and put a token in .env", async () => {
    const token = "t0ken#with'$&marks";
    const { url } = await startUpstream({ token });
    const original = "# My settings\ntimezone: Europe/Paris # home\n";
    const home = makeFolder({ "config.yaml": original });
    expect(
      (await run(home, ["mcp", "add", "web", "--url", url, "--auth", "header"], { input: `${token}\n` })).code,
    ).toBe(0);
    expect(read(home, "config.yaml")).toContain(original);
    expect(parse(read(home, "config.yaml")).mcp_servers.web).toEqual({
      url,
      headers: { Authorization: "Bearer ${MCP_WEB_AUTHORIZATION}" },
    });
    expect(statSync(join(home, ".env")).mode & 0o777).toBe(0o600);
    expect((await run(home, ["mcp", "test", "web"])).code).toBe(0);

    expect(await run(home, ["mcp", "add", "web", url])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("already"),
    });
    expect((await run(home, ["mcp", "remove", "web"])).code).toBe(0);
    expect(read(home, "config.yaml")).toContain(original);
    expect((await run(home, ["mcp", "list", "--json"])).json()).toEqual([]);
  });

  test("know a token in a URL's path or under a terse name, and never show it", async () => {
    const token = "f3a9c1d7e5b24a6c8d0e1f2a";
    const origin = `http://127.0.0.1:${await freePort()}`;
    const echo = { command: "sh", args: ["-c", 'echo "Bad $DB_PASS" >&2'], env: { DB_PASS: "open-sesame" } };
    const home = homeWith({ echo });
    await run(home, ["mcp", "add", "web", "--url", `${origin}/s/${token}/mcp`]);
    expect(parse(read(home, "config.yaml")).mcp_servers.web.url).toBe(`${origin}/s/\${MCP_WEB_SECRET}/mcp`);

    const { stdout, stderr } = await run(home, ["mcp"]);
    expect(stdout).toContain(`${origin}/s/[secret]/mcp`);
    expect(stderr).toContain("Bad [secret]");
  });

  test.each([
    ["--command", "npx", "--args"],
    ["--", "npx"],
  ])("take a command line after %s as it is, but for its secrets", async (...lead) => {
    const home = makeFolder({ ".env": "MCP_DB_API_KEY=taken" });
    const options = ["--env", "LEVEL=debug", "API_KEY=first-secret"];
    const args = ["-y", "--url", "postgres://ann:second-secret@db/app", "--token", "third-secret"];
    expect((await run(home, ["mcp", "add", "db", ...options, ...lead, ...args])).code).toBe(0);
    expect(parse(read(home, "config.yaml")).mcp_servers.db).toEqual({
      command: "npx",
      args: ["-y", "--url", "postgres://ann:${MCP_DB_PASSWORD}@db/app", "--token", "${MCP_DB_TOKEN}"],
      env: { LEVEL: "debug", API_KEY: "${MCP_DB_API_KEY_2}" },
    });
    expect(read(home, ".env")).toMatch(/^MCP_DB_API_KEY=taken\n.*\nMCP_DB_API_KEY_2='first-secret'\n/s);
  });
});
