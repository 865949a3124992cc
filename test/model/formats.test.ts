import { describe, expect, test } from "vitest";
import { callsAll, says } from "../fakes/model.ts";
import { API_MODES, fakeModel, openModels, resultsOf, user } from "./support.ts";

describe.each(API_MODES)("%s", (api_mode) => {
  test.each([true, false])("carries calls, results, reasoning and usage (streaming: %s)", async (streaming) => {
    const usage = { input: 900, cached: 800, output: 12 };
    const both = callsAll(
      [
        ["f", { city: "Nîmes" }],
        ["g", { n: 2 }],
      ],
      { text: "Looking.", reasoning: "I need both" },
    );
    const server = await fakeModel([both, says("Sunny in Nîmes.", { usage })], { apiKey: "key-of-the-model" });
    const { ask, shown } = openModels({ model: { ...server.config, api_mode, streaming } });

    const { message } = await ask("Weather?");
    expect(shown()).toMatch(/^Looking\.\s*$/);
    expect(message.toolCalls).toMatchObject([
      { name: "f", arguments: '{"city":"Nîmes"}' },
      { name: "g", arguments: '{"n":2}' },
    ]);
    const reply = await ask([user("Weather?"), message, ...resultsOf(message)]);

    expect(reply).toMatchObject({
      message: { content: "Sunny in Nîmes.", model: "fake-model" },
      usage,
      truncated: false,
    });
    expect(server.requests[1].messages.map(({ role }) => role)).toEqual([
      "system",
      "user",
      "assistant",
      "tool",
      "tool",
    ]);
    expect(server.requests[1].tools.map(({ name }) => name)).toEqual(["f", "g"]);
    expect(server.refusals).toEqual([]);
  });
});
