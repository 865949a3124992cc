import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { runRequestPath } from "../support/request-path.ts";
import { makeFolder, run, TEST_DATA } from "../support/talaria.ts";

const sample = (name) => readFileSync(join(TEST_DATA, "hermes-config", name), "utf8");

describe.skipIf(!TEST_DATA)("sample Hermes settings", () => {
  test.each(["seed-stack.yaml", "transports.yaml"])("%s loads as it is", async (name) => {
    const variables = [
      "DISCORD_BOT_TOKEN",
      "DISCORD_ALLOWED_USERS",
      "GITHUB_PERSONAL_ACCESS_TOKEN",
      "API_INTERNE_TOKEN",
      "MCP_KEY_PASSPHRASE",
    ];
    const home = makeFolder({
      "config.yaml": sample(name),
      ".env": variables.map((each) => `${each}=some-value\n`).join(""),
    });
    const { ok, warnings } = (await run(home, ["config", "check", "--json"])).json();
    expect(ok).toBe(true);
    expect(warnings.filter((warning) => !warning.includes("not used"))).toEqual([]);
  });

  test.each([false, true])("the Docker stack's settings run the main job (one process: %s)", async (together) => {
    const { answers } = await runRequestPath({ together, stack: parse(sample("seed-stack.yaml")) });
    expect(answers).toEqual([expect.stringContaining("notes.txt"), expect.stringContaining("Which files")]);
  });
});
