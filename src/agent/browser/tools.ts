// The browser as the model sees it. What drives Chrome is loaded at the first call.
import { explain } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Tool } from "../tool.ts";
import type { actions } from "./actions.ts";
import type { Browser } from "./browser.ts";
import { leftoverTabs } from "./ledger.ts";

type Action = keyof typeof actions;

const string = { type: "string" };
const boolean = { type: "boolean" };

const SCHEMAS: Record<Action, [description: string, required: JsonObject, optional?: JsonObject]> = {
  navigate: ["Open a URL in the owner's logged-in browser. Returns a snapshot.", { url: string }],
  snapshot: [
    "The page's controls, with refs like @e5. full adds its text.",
    {},
    { full: boolean, offset: { type: "integer" } },
  ],
  click: ["Click an element or option.", { ref: string }],
  type: ["Replace a field's text.", { ref: string, text: string }],
  press: ["Press a key, such as Enter.", { key: string }],
  scroll: ["Scroll the page.", { direction: { ...string, enum: ["up", "down"] } }],
  back: ["Go back a page.", {}],
  vision: ["Look at a screenshot. annotate draws the refs.", { question: string }, { annotate: boolean }],
};
/** These act as the owner. */
const ASKING = new Set<Action>(["click", "type", "press"]);

export function browserTools(
  runtime: Runtime,
  address: string | undefined,
): { tools: Tool[]; close: () => Promise<void> } {
  let loaded: Promise<Browser> | undefined;
  const load = (): Promise<Browser> => (loaded ??= import("./browser.ts").then(({ Browser }) => new Browser(runtime)));

  function toolFor(action: Action): Tool {
    const [description, required, optional] = SCHEMAS[action];
    const parameters = { type: "object", properties: { ...required, ...optional }, required: Object.keys(required) };
    const judge: Tool["judge"] = async (args, turn) => {
      const [browser, code] = await Promise.all([load(), import("./actions.ts")]);
      return await browser.use(turn, (visit, signal) => code.judge({ browser, visit, turn, args, signal }, action));
    };
    return {
      schema: { name: `browser_${action}`, description, parameters },
      // Even a look must keep its place in the order of the calls.
      readOnly: false,
      verdict: "allow",
      judge: ASKING.has(action) ? judge : undefined,
      async run(args, { turn }) {
        const [browser, code] = await Promise.all([load(), import("./actions.ts")]);
        return await browser.use(turn, async (visit, signal) => {
          const result = await code.actions[action]({ browser, visit, turn, args, signal });
          return { ...result, text: [...visit.takeNotes(), result.text].join("\n") };
        });
      },
    };
  }

  if (address && leftoverTabs(runtime.home).length > 0) {
    load()
      .then((browser) => browser.tidy(address))
      .catch((error: unknown) => runtime.log.warn(`Tabs from the last run were not closed. ${explain(error)}`));
  }
  return { tools: (Object.keys(SCHEMAS) as Action[]).map(toolFor), close: async () => await (await loaded)?.close() };
}
