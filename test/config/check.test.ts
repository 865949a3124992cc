import { expect, onTestFinished, test } from "vitest";
import { startModel } from "../fakes/model.ts";
import { makeFolder, run } from "../support/talaria.ts";

async function check(source, files = {}) {
  const home = makeFolder({ "config.yaml": source, ...files });
  const result = await run(home, ["config", "check", "--json"]);
  const { errors, warnings } = result.json();
  const short = (lines) => lines.map((line) => line.replace(`${home}/`, ""));
  return { code: result.code, errors: short(errors), warnings: short(warnings) };
}

test("each fault is given with its file, line and cause", async () => {
  expect(await check("display:\n  tool_progress: loud\n\nagent:\n  max_turns: many\n")).toMatchObject({
    code: 1,
    errors: [
      "config.yaml:5: agent.max_turns: expected a whole number, or unlimited.",
      "config.yaml:2: display.tool_progress: expected one of off, new, all, verbose.",
    ],
  });
});

test("a typo, an unknown key and an unset variable are warnings", async () => {
  expect(await check("timezome: UTC\nagent:\n  system_prompt: ${MISSING}\n  colour: red\n  size: 3\n")).toEqual({
    code: 0,
    errors: [],
    warnings: [
      "config.yaml:3: MISSING is not set. Add it to the home's .env file.",
      "config.yaml:1: timezome: unknown key. Did you mean timezone?",
      "config.yaml:4: not used: agent.colour, agent.size.",
    ],
  });
});

test.each(["off", "'off'", "OFF", "false", "no"])("tool_progress: %s is understood", async (value) => {
  expect(await check(`display:\n  tool_progress: ${value}\n`)).toEqual({ code: 0, errors: [], warnings: [] });
});

test("broken YAML stops a start with its line, and never falls back on defaults", async () => {
  const home = makeFolder({ "config.yaml": "model:\n  default: a\n\tbase_url: b\n" });
  expect(await run(home, ["up", "--port", "0"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/config\.yaml:3: not valid YAML/),
  });
});

test.each([
  ["model: { default: m, api_key: ${KEY} }", "put a value with ${NAME} in quotes"],
  ["toolsets: [*_read]", "Put a value that starts with * in quotes"],
])("the quotes that %s lacks are asked for", async (line, hint) => {
  const { code, stderr } = await run(makeFolder({ "config.yaml": `${line}\n` }), ["config", "check"]);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(hint) });
});

test("files saved on Windows read the same, and .env wins over the environment", async () => {
  const model = await startModel(["Hello"], { apiKey: "key with # and spaces" });
  onTestFinished(model.close);
  const home = makeFolder({
    "config.yaml": `\uFEFFmodel:\r\n  default: m\r\n  base_url: \${env:BASE}/v1\r\n  api_key: \${KEY}\r\n`,
    ".env": `\uFEFFexport KEY="key with # and spaces"\r\n# A comment\r\n\r\nBASE=${model.url.replace("/v1", "")}\r\n`,
  });
  expect(await run(home, ["chat", "-q", "Hi"], { env: { KEY: "another" } })).toMatchObject({
    code: 0,
    stdout: "Hello\n",
  });
});

test("bad usage exits with 2", async () => {
  const home = makeFolder();
  for (const args of [["nonsense"], ["up", "--port", "x"], ["chat", "-q", " "]])
    expect((await run(home, args)).code).toBe(2);
});
