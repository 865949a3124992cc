// Starting what is measured: our gateway and OpenClaw, on the same model and the same stdio tool server.
import { execFileSync } from "node:child_process";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { text as readAll } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { freePort } from "../../test/support/http.ts";
import { BIN, installPeer, launch, ROOT, scratchFolder, startNode } from "../harness.ts";

export const OPENCLAW = "openclaw@2026.9.6";
export const KEY = "a-benchmark-key-of-some-length";
const TOOLS = { text: { command: process.execPath, args: [join(ROOT, "bench/programs/text-server.ts"), "stdio"] } };

const agent = new Agent({ keepAlive: true, timeout: 2000 });

/** One streamed turn, to its last byte. Resolves to its text. */
export async function turn(url, user, content) {
  const body = JSON.stringify({ model: "openclaw", user, stream: true, messages: [{ role: "user", content }] });
  const headers = { authorization: `Bearer ${KEY}`, "content-type": "application/json" };
  const response = await new Promise((resolve, reject) => {
    request(`${url}/v1/chat/completions`, { method: "POST", headers, agent }, resolve)
      .on("error", (cause) => reject(new Error(`${url} failed on "${content}".`, { cause })))
      .end(body);
  });
  const events = await readAll(response);
  if (response.statusCode !== 200) throw new Error(`${url} answered ${response.statusCode}: ${events}`);
  return [...events.matchAll(/^data: (\{.*)$/gm)]
    .map(([, json]) => JSON.parse(json).choices?.[0]?.delta?.content ?? "")
    .join("");
}

export function prepareGateway(model, settings = {}) {
  const home = scratchFolder({
    "config.yaml": {
      model: { default: "mock", base_url: `${model.url}/v1`, context_length: 200_000 },
      mcp_servers: TOOLS,
      ...settings,
    },
    ".env": `API_SERVER_KEY=${KEY}\n`,
  });
  return { home, start: () => startNode([BIN, "--home", home, "gateway", "run", "--port", "0"]) };
}

/** Configured as its documentation advises for a headless run, with all that would call out switched off. */
export async function startOpenClaw(model) {
  const port = await freePort();
  const mock = {
    baseUrl: `${model.url}/v1`,
    apiKey: "none",
    api: "openai-completions",
    models: [{ id: "mock", name: "mock", contextWindow: 200_000, maxTokens: 4096 }],
  };
  const home = scratchFolder({
    ".openclaw/openclaw.json": {
      update: { checkOnStart: false },
      telemetry: { enabled: false },
      discovery: { mdns: { mode: "off" } },
      logging: { file: "~/openclaw.log" },
      memory: { search: { provider: "none" } },
      gateway: {
        mode: "local",
        bind: "loopback",
        port,
        auth: { mode: "token", token: KEY },
        http: { endpoints: { chatCompletions: { enabled: true } } },
      },
      models: { mode: "replace", catalogRefresh: { enabled: false }, providers: { mock } },
      agents: { defaults: { model: { primary: "mock/mock" }, maxConcurrent: 16, heartbeat: { every: "0m" } } },
      mcp: { servers: TOOLS },
    },
  });
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    DO_NOT_TRACK: "1",
    OPENCLAW_NO_AUTO_UPDATE: "1",
    OPENCLAW_DISABLE_BONJOUR: "1",
  };
  const modules = join(installPeer(OPENCLAW), "node_modules");
  for (const script of ["preinstall-package-manager-warning", "postinstall-bundled-plugins"]) {
    execFileSync(process.execPath, [`scripts/${script}.mjs`], { cwd: join(modules, "openclaw"), env, stdio: "ignore" });
  }
  const url = `http://127.0.0.1:${port}`;
  const began = performance.now();
  const { child, stop } = await launch(join(modules, ".bin/openclaw"), ["gateway", "run"], { env, cwd: home });
  while (!(await fetch(`${url}/readyz`).catch(() => undefined))?.ok) {
    if (performance.now() - began > 180_000) throw new Error("OpenClaw did not start.");
    await delay(50);
  }
  return { url, stop, pid: child.pid, startMs: performance.now() - began };
}
