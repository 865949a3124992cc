import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder, run } from "../support/talaria.ts";

const ORIGINAL = `# My agent
model:   # daily
    default: 'small'   # cheap
    api_key: \${KEY}

notes:
  channel: 1234567890123456789
  list:
  - a
  - b # last
  inline: {a: 1, b: [x,y]} # kept
# the end
`;

async function edited(args, original = ORIGINAL) {
  const home = makeFolder({ "config.yaml": original, ".env": "KEY=sk-1234567890\n" });
  const result = await run(home, ["config", ...args]);
  return { ...result, text: readFileSync(join(home, "config.yaml"), "utf8") };
}

test.each([
  [["set", "model.default", "big"], "default: 'small'", "default: big"],
  [["set", "model.base_url", "http://x/v1"], "${KEY}\n", "${KEY}\n    base_url: http://x/v1\n"],
  [["set", "notes.channel", "9234567890123456781"], "1234567890123456789", "9234567890123456781"],
  [["set", "notes.inline.a", "2"], "{a: 1, b: [x,y]}", "{a: 2, b: [x, y]}"],
  [["set", "extra.text", "a: #b"], "# kept\n", '# kept\nextra:\n  text: "a: #b"\n'],
  [["unset", "notes.list"], "  list:\n  - a\n  - b # last\n", ""],
])("config %j changes that key and no other byte", async (args, before, after) => {
  const { code, text } = await edited(args);
  expect(code).toBe(0);
  expect(text).toBe(ORIGINAL.replace(before, () => after));
});

test("an edit keeps Windows line ends", async () => {
  const { text } = await edited(["set", "model.default", "big"], ORIGINAL.replaceAll("\n", "\r\n"));
  expect(text).toBe(ORIGINAL.replace("'small'", "big").replaceAll("\n", "\r\n"));
});

test("an edit leaves a broken file alone, and names the line", async () => {
  const broken = "model:\n  default: a\n bad: [\n";
  const { code, stderr, text } = await edited(["set", "model.default", "b"], broken);
  expect(code).toBe(1);
  expect(stderr).toMatch(/config\.yaml:3: not valid YAML/);
  expect(text).toBe(broken);
});

test("a name in capitals goes to .env, not into config.yaml", async () => {
  const home = makeFolder({ "config.yaml": ORIGINAL });
  expect((await run(home, ["config", "set", "KEY", "sk-1234567890"])).code).toBe(0);
  expect(readFileSync(join(home, ".env"), "utf8")).toBe("KEY='sk-1234567890'\n");
  expect(readFileSync(join(home, "config.yaml"), "utf8")).toBe(ORIGINAL);
});

test("a bare id keeps every digit, and a placeholder is printed as written", async () => {
  expect((await edited(["get", "notes.channel"])).stdout).toBe("1234567890123456789\n");
  expect((await edited(["get", "model.api_key"])).stdout).toBe("${KEY}\n");
});
