// The interactive commands, on a pseudo-terminal that Python opens.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { startErrands } from "../fakes/errands.ts";
import { HOSTED_TOKEN, startHosted } from "../fakes/hosted.ts";
import { calls, chunk, held, startModel, streams } from "../fakes/model.ts";
import { said } from "../support/agent.ts";
import { BIN, makeFolder, start } from "../support/talaria.ts";

const ON_TERMINAL = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

function atTerminal(home, args) {
  const command = [
    "python3",
    "-c",
    ON_TERMINAL,
    "sh",
    "-c",
    'stty cols 100 rows 30; exec "$@"',
    "sh",
    process.execPath,
    BIN,
  ];
  const running = start(home, args, { command, env: { TERM: "xterm", HOME: process.env.HOME } });
  let seen = 0;
  return Object.assign(running, {
    type: (keys) => void running.child.stdin.write(keys),
    /** Waits for a text to be shown after the last one that was waited for. */
    async shows(text) {
      const shown = () => stripVTControlCharacters(running.stdout).slice(seen);
      await expect.poll(shown).toContain(text);
      seen += shown().indexOf(text) + text.length;
    },
  });
}

test("a chat streams readable Markdown, asks for approval, stops on Ctrl-C and remembers what was typed", async () => {
  const gate = Promise.withResolvers();
  const slow = held("Too late");
  const model = await startModel([
    streams([
      chunk({ content: "# Buses\n\n- the **early** one\n" }),
      () => gate.promise,
      chunk({ content: "- the late one\u001b]0;x\u0007" }, "stop"),
    ]),
    calls("mcp_errands_erase", { text: "/srv/old" }),
    "Erased.",
    slow,
    (request) => `You have written ${said(request).filter((text) => text === "Think").length} times.`,
  ]);
  const errands = await startErrands();
  onTestFinished(() => Promise.all([model.close(), errands.close()]));
  const home = makeFolder({ "config.yaml": { model: model.config, mcp_servers: { errands: { url: errands.url } } } });

  const chat = atTerminal(home, ["chat"]);
  await chat.shows("› ");
  chat.type("Which buses?\r");
  await chat.shows("• the early one");
  gate.resolve();
  await chat.shows("• the late one");
  await chat.shows("› ");
  expect(chat.stdout).not.toContain("\u001b]0;");

  chat.type("Erase it\r");
  await chat.shows("/srv/old");
  await chat.shows("once, always or deny?");
  chat.type("y\r");
  await chat.shows("Erased.");
  await chat.shows("› ");
  expect(errands.calls).toHaveLength(1);

  chat.type("Think\r");
  await slow.reached;
  chat.type("\u0003");
  await chat.shows("Stopped.");
  await chat.shows("› ");
  chat.type("\u0004");
  expect(await chat.exited).toBe(0);

  const again = atTerminal(home, ["chat", "-c"]);
  await again.shows("› ");
  again.type("\u001b[A\r");
  await again.shows("You have written 2 times.");
});

test("pasted lines are one message, and a table wider than the window is listed by row", async () => {
  const model = await startModel([`| Bus | Note |\n|---|---|\n| 12 | ${"late ".repeat(30)} |`]);
  onTestFinished(model.close);
  const chat = atTerminal(makeFolder({ "config.yaml": { model: model.config } }), ["chat"]);
  await chat.shows("› ");
  chat.type("one\rtwo\rthree");
  await chat.shows("three");
  for (const key of " and four") {
    chat.type(key);
    await chat.shows(key);
  }
  chat.type("\r");
  await chat.shows("Note: late");
  expect(model.requests.map(({ text }) => text)).toEqual([expect.stringMatching(/^one\ntwo\nthree and four\n/)]);
});

test("up with no model asks for one while the hub serves, and keeps the key out of config.yaml", async () => {
  const model = await startModel(["Hello"], { apiKey: "sk-typed-at-the-prompt" });
  onTestFinished(model.close);
  const home = makeFolder({ ".env": "API_SERVER_KEY=sixteen-characters-long\n" });
  const up = atTerminal(home, ["up", "--port", "0"]);
  await up.shows("What is the address");
  const [, url] = await up.waitFor(/ready at (\S+)/);
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  up.type(`${model.url}\r`);
  await up.shows("Its API key");
  up.type("sk-typed-at-the-prompt\r");
  await up.shows("The model's name");
  await up.shows("fake-model");
  up.type("\r");
  await up.shows("Saved");

  const body = JSON.stringify({ messages: [{ role: "user", content: "Hi" }] });
  const ask = () =>
    fetch(`${url}/v1/chat/completions`, {
      method: "POST",
      body,
      headers: { authorization: "Bearer sixteen-characters-long" },
    });
  await expect.poll(async () => (await ask()).text()).toContain("Hello");
  expect(readFileSync(join(home, "config.yaml"), "utf8")).not.toContain("sk-typed");
  up.type("\u0003");
  expect(await up.exited).toBe(0);
});

test("adding a preset asks for what it needs, and does not show the key", async () => {
  const service = await startHosted("github");
  onTestFinished(service.close);
  const adding = atTerminal(makeFolder(), ["hub", "add", "github", "--url", service.url]);
  await adding.shows("settings/personal-access-tokens");
  await adding.shows("token: a personal access token");
  adding.type("\r");
  await adding.shows("This one is needed.");
  adding.type(`${HOSTED_TOKEN}\r`);
  await adding.shows("3 allowed");
  expect(await adding.exited).toBe(0);
  expect(adding.stdout).not.toContain(HOSTED_TOKEN);
});
