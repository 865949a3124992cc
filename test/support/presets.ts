// A home in which presets are added and used by the commands that a person would type.
import { expect } from "vitest";
import { makeFolder, run } from "./talaria.ts";

export function presetHome(files = {}, options = {}) {
  const home = makeFolder(files);
  const attempt = (...words) => run(home, ["hub", ...words], options);

  async function hub(...words) {
    const result = await attempt(...words);
    expect(result.code, result.stderr).toBe(0);
    return result;
  }

  return {
    home,
    attempt,
    hub,
    /** Runs `hub add PRESET` with a flag for each setting. */
    add: (preset, settings = {}) => hub("add", preset, ...flagsOf(settings)),
    /** What an `add` that must fail says. */
    refusal: async (preset, settings = {}) => {
      const { code, stderr } = await attempt("add", preset, ...flagsOf(settings));
      expect(code, stderr).toBe(1);
      return stderr;
    },
    /** The MCP result of a call, failed or not, with its `text`. */
    call: async (path, args = {}) => {
      const result = (await attempt("call", path, JSON.stringify(args))).json();
      return { ...result, text: result.content.map((block) => block.text ?? "").join("\n") };
    },
    /** The tools' names within their integration, by verdict. */
    verdicts: async () => {
      const tools = (await hub("tools", "--json")).json();
      const named = (verdict) => tools.filter(({ policy }) => policy === verdict).map(({ name }) => name);
      return { allow: named("allow"), ask: named("ask"), block: named("block") };
    },
  };
}

function flagsOf(settings) {
  return Object.entries(settings).flatMap(([key, value]) => [`--${key.replaceAll("_", "-")}`, String(value)]);
}
