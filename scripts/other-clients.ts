// Logs the Python MCP SDK and the real Hermes Agent in to a hub by OAuth, and has each call a tool.
// Usage: node scripts/other-clients.ts VENV, after a build, where VENV has `pip install "hermes-agent[mcp]"`.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { startFixtures } from "../test/fakes/fixtures/index.ts";
import { calls, startModel } from "../test/fakes/model.ts";
import { newBrowser, OWNER_PASSWORD, ownerApproves } from "../test/support/browser.ts";
import { serveHttp } from "../test/support/http.ts";

assert(process.argv[2], "Give the folder of a Python virtual environment that has hermes-agent[mcp].");
const [python, hermes] = ["python", "hermes"].map((name) => resolve(process.argv[2], "bin", name));
const TALARIA = [process.execPath, join(import.meta.dirname, "../bin/talaria.js")];
/** Hermes logs in only at a terminal. */
const AT_TERMINAL = [python, "-c", "import pty, sys; pty.spawn(sys.argv[1:])"];
const LINK = /http\S+\/oauth\/authorize\S+(?=\s)/;

await using stack = new AsyncDisposableStack();
const closing = async (starting) => stack.adopt(await starting, (started) => started.close());
const newFolder = () =>
  stack.adopt(mkdtempSync(join(tmpdir(), "talaria-")), (path) => rmSync(path, { recursive: true }));
// Hermes looks for updates and model lists. A proxy that refuses everything keeps it on this machine.
const proxy = await closing(serveHttp((_request, response) => response.writeHead(403).end()));

function start(home, [program, ...args]) {
  const homes = { HOME: home, TALARIA_HOME: home, HERMES_HOME: home };
  const proxies = { http_proxy: proxy.url, https_proxy: proxy.url, no_proxy: "127.0.0.1" };
  const child = spawn(program, args, {
    cwd: home,
    env: { PATH: process.env.PATH, ...homes, ...proxies },
    timeout: 300_000,
  });
  const closed = once(child, "close");
  stack.defer(async () => void (child.kill() && (await closed)));
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (text) => ((output += text), child.emit("output")));
  return {
    stdin: child.stdin,
    async printed(pattern) {
      while (!pattern.test(output)) {
        const hasEnded = await Promise.race([once(child, "output").then(() => false), closed]);
        assert(!hasEnded || pattern.test(output), `${args.join(" ")} never printed ${pattern}:\n${output}`);
      }
      return pattern.exec(output)[0];
    },
    closed,
  };
}

async function run(home, command, pattern, input = "") {
  const running = start(home, command);
  running.stdin.end(input);
  await running.printed(pattern);
  await running.closed;
}

const upstream = await closing(startFixtures());
const hubHome = newFolder();
const file = {
  integrations: { demo: { url: upstream.url } },
  policies: [{ match: "demo.echo", action: "allow" }],
  toolkits: { hermes: { include: ["demo.echo"] } },
};
writeFileSync(join(hubHome, "hub.yaml"), JSON.stringify(file));
await run(hubHome, [...TALARIA, "hub", "password"], /is set/, OWNER_PASSWORD);
const hub = start(hubHome, [...TALARIA, "hub", "serve", "--port", "0", "--apply", "hub.yaml"]);
const url = `${await hub.printed(/(?<=ready at )http\S+(?=\s)/)}/mcp/toolkits/hermes`;

const sdk = start(newFolder(), [python, join(import.meta.dirname, "python-client.py"), url]);
const redirect = await ownerApproves(await sdk.printed(LINK), newBrowser({ stopAt: /\/callback\?/ }));
sdk.stdin.write(`${redirect.url}\n`);
await sdk.printed(/hello from Python/);
console.log("The Python SDK logged in and called a tool.");

const model = await closing(
  startModel(({ tools, last }) => {
    if (last.role === "tool") return `The tool said: ${JSON.stringify(last)}`;
    const echo = tools.find(({ name }) => name.endsWith("demo_echo"));
    return echo ? calls(echo.name, { text: "hello from Hermes" }) : "No such tool.";
  }),
);
const home = newFolder();
const config = { model: model.config, mcp_servers: { hub: { url, auth: "oauth" } }, mcp_discovery_timeout: 60 };
writeFileSync(join(home, "config.yaml"), JSON.stringify(config));
const login = start(home, [...AT_TERMINAL, hermes, "mcp", "login", "hub"]);
await ownerApproves(await login.printed(LINK));
await login.printed(/Authenticated/);
await login.closed;
const askHermes = () => run(home, [hermes, "-z", "Echo a greeting."], /The tool said.*hello from Hermes/);
await askHermes();
console.log("Hermes Agent logged in and called a tool.");

/** Runs `work` with the saved token expired, and checks that it was refreshed. */
async function afterExpiry(work) {
  const path = join(home, "mcp-tokens/hub.json");
  const saved = () => JSON.parse(readFileSync(path, "utf8"));
  const old = saved();
  writeFileSync(path, JSON.stringify({ ...old, expires_at: 1 }));
  await work();
  assert.notEqual(saved().refresh_token, old.refresh_token);
}

await afterExpiry(() =>
  run(home, [...TALARIA, "mcp", "call", "hub", "demo_echo", '{"text":"hello again"}'], /hello again/),
);
console.log("Talaria refreshed Hermes's login and called a tool.");
await afterExpiry(askHermes);
console.log("Hermes Agent refreshed the files that Talaria wrote, and called a tool.");
