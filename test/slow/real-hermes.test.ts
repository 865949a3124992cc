// Imports a home that the real Hermes Agent wrote. Hermes is installed once, outside the checkout.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { calls, startModel } from "../fakes/model.ts";
import { said } from "../support/agent.ts";
import { serveHttp } from "../support/http.ts";
import { makeFolder, run, snapshotOf } from "../support/talaria.ts";

const HERMES = "hermes-agent==0.19.0";
const VENV = join(tmpdir(), "talaria-peers", HERMES);
const exec = promisify(execFile);
const DUMP_DEFAULTS =
  "import yaml; from hermes_cli.config import DEFAULT_CONFIG; print(yaml.safe_dump(DEFAULT_CONFIG))";

async function hermesIn(home) {
  if (!existsSync(join(VENV, "bin/hermes"))) {
    await exec("python3", ["-m", "venv", VENV]);
    await exec(join(VENV, "bin/pip"), ["install", "--quiet", HERMES]);
  }
  // Hermes looks for updates and model lists. A proxy that refuses everything keeps it on this machine.
  const proxy = await serveHttp((_request, response) => response.writeHead(403).end());
  onTestFinished(proxy.close);
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    HERMES_HOME: home,
    http_proxy: proxy.url,
    https_proxy: proxy.url,
    no_proxy: "127.0.0.1",
  };
  return async (program, ...args) => (await exec(join(VENV, "bin", program), args, { cwd: home, env })).stdout;
}

test("the memory, job and conversation of a real Hermes home come over and work", async () => {
  const model = await startModel(({ last, tools, raw }) => {
    if (raw.includes("What did I say?")) return "You named a colour.";
    const remember = calls("memory", { action: "add", target: "user", content: "Likes the colour émeraude" });
    return last.role === "tool" || tools.length === 0 ? "Noted." : remember;
  });
  onTestFinished(model.close);
  const source = makeFolder({ "config.yaml": { model: model.config, timezone: "Europe/Paris" } });
  const hermes = await hermesIn(source);
  await hermes("hermes", "chat", "-Q", "-q", "My colour is émeraude.");
  await hermes("hermes", "cron", "create", "0 9 * * 1-5", "Read the news", "--name", "news");
  const before = snapshotOf(source);

  const home = makeFolder();
  const imported = await run(home, ["import", "hermes", source, "--json"]);
  expect(imported.json()).toMatchObject({
    failed: false,
    carried: { memories: 1, jobs: 1, conversations: 1, messages: 4 },
  });
  expect(snapshotOf(source)).toEqual(before);
  expect((await run(home, ["cron", "list", "--json"])).json()).toMatchObject([{ name: "news" }]);

  expect((await run(home, ["chat", "-c", "-q", "What did I say?"])).stdout).toBe("You named a colour.\n");
  const request = model.requests.at(-1);
  expect(said(request)).toEqual([
    "My colour is émeraude.",
    "",
    expect.stringContaining("success"),
    "Noted.",
    "What did I say?",
  ]);
  expect(request.messages[0].content).toContain("Likes the colour émeraude");
});

test("a dump of all Hermes's defaults passes with a short summary", async () => {
  const dump = await (await hermesIn(makeFolder()))("python", "-c", DUMP_DEFAULTS);
  const { ok, warnings, unused } = (
    await run(makeFolder({ "config.yaml": dump }), ["config", "check", "--json"])
  ).json();
  expect(dump.split("\n").length).toBeGreaterThan(400);
  expect(ok).toBe(true);
  expect(unused.length).toBeGreaterThan(100);
  expect(warnings.join("\n").length).toBeLessThan(600);
});
