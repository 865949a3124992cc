import { describe, expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.ts";

const read = (yaml, env = {}) => parseConfig("config.yaml", yaml, { DISCORD_BOT_TOKEN: "token", ...env });
const discord = (yaml, env) => read(yaml, env).channels.discord;

describe("Discord settings", () => {
  test("a token is enough, and enabled: false overrides it", () => {
    expect(discord("")).toMatchObject({ name: "discord", token: "token", allow_from: [], require_mention: true });
    expect(discord("platforms: { discord: { enabled: false } }")).toBeUndefined();
    expect(discord("discord-frflo: { enabled: no }")).toBeUndefined();
    expect(discord("discord: { token: '${UNSET}' }", { DISCORD_BOT_TOKEN: undefined })).toBeUndefined();
  });

  test("the four places of a block are merged in order, extra included, under the variables", () => {
    const yaml = `
gateway:
  platforms: { discord: { reactions: false, auto_thread: false, allow_mentions: { roles: true } } }
  discord: { reply_to_mode: all, history_backfill_limit: 7 }
platforms:
  discord: { auto_thread: true, reply_to_mode: "off", extra: { allow_from: 1100000000000000101 } }
discord: { history_backfill_limit: 9, require_mention: true, allow_mentions: { users: false } }`;
    expect(discord(yaml, { DISCORD_REQUIRE_MENTION: "False", GATEWAY_ALLOWED_USERS: "<@12>, @Ada" })).toMatchObject({
      reactions: false,
      auto_thread: true,
      reply_to_mode: "all",
      history_backfill_limit: 9,
      require_mention: false,
      allow_from: ["1100000000000000101", "12", "ada"],
      allow_mentions: { roles: true, users: false },
    });
  });

  test("the plugin's name is kept, and the stock block never adds to its people", () => {
    const yaml = `
plugins: { enabled: [discord-frflo] }
discord: { enabled: false, allow_all_users: true, api_url: "http://127.0.0.1:1/api/v10/" }
discord-frflo: { allow_from: [1] }`;
    expect(discord(yaml)).toMatchObject({
      name: "discord-frflo",
      allow_all_users: false,
      api_url: "http://127.0.0.1:1/api",
    });
  });

  test.each([
    ["1100000000000000301", "1100000000000000301"],
    ["{ platform: discord, chat_id: 3 }", "3"],
    ["{ chat_id: 3, thread_id: 4 }", "4"],
    ["{ platform: discord, user_id: 5 }", "@5"],
  ])("system_channel: %s", (written, chat) => {
    expect(discord(`discord: { system_channel: ${written} }`).system_channel).toBe(chat);
  });

  test("a bad value is refused by its key or its variable", () => {
    expect(() => read("discord:\n  home_channel: general")).toThrow(/config.yaml:2: .*expected a Discord id/);
    expect(() => read("", { DISCORD_ALLOW_ALL_USERS: "maybe" })).toThrow(
      "DISCORD_ALLOW_ALL_USERS: expected true or false",
    );
  });

  test("warns of a channel list with no people, pairing, other plugins and a misspelt restriction", () => {
    const yaml =
      "discord: { allowed_channels: 1, ignored_chanels: 2 }\nunauthorized_dm_behavior: pair\nplugins: { enabled: [guard] }";
    const warnings = read(yaml).warnings.join("\n");
    for (const text of [
      "nobody is allowed",
      "no pairing code",
      "do not run here: guard",
      "Did you mean ignored_channels",
    ]) {
      expect(warnings).toContain(text);
    }
  });
});

test("a platform's display key wins over the general one, and that over its default", () => {
  const { display } = read(`
display: { tool_progress: off, streaming: false, tool_progress_overrides: { cli: new }, platforms: { discord: { show_reasoning: yes } } }
streaming: { mode: edit, edit_interval: 2 }`).channels;
  expect(display("discord")).toMatchObject({
    tool_progress: "off",
    show_reasoning: true,
    tool_preview_length: 40,
    busy_input_mode: "queue",
    streaming: true,
    edit_interval: 2,
  });
  expect(display("cli")).toMatchObject({ tool_progress: "new", streaming: false });
});

test("the API server is on with a key, unless it is switched off, and an unset variable is no key", () => {
  const server = (yaml, env) => read(yaml, env).channels.apiServer;
  expect(server("")).toBeUndefined();
  expect(server("", { API_SERVER_KEY: "k" })).toEqual({ host: "127.0.0.1", port: 8642, key: "k" });
  expect(server("", { API_SERVER_KEY: "k", API_SERVER_ENABLED: "false" })).toBeUndefined();
  expect(server("platforms: { api_server: { enabled: true, extra: { port: 9, key: '${UNSET}' } } }")).toEqual({
    host: "127.0.0.1",
    port: 9,
    key: undefined,
  });
});
