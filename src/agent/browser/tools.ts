// The browser as the model sees it. What drives Chrome is loaded at the first call.
import { explain } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { boolean, integer, oneOf, schemaOf, string, type Properties } from "../tool-schema.ts";
import type { Tool } from "../tool.ts";
import type { actions } from "./actions.ts";
import type { Browser } from "./browser.ts";
import { leftoverTabs } from "./ledger.ts";

type Action = keyof typeof actions;
type Description = [purpose: string, required: Properties, optional?: Properties];

const SCHEMAS: Record<Action, Description> = {
  navigate: ["Open a URL in the owner's logged-in browser. Returns a snapshot.", { url: string }],
  snapshot: ["The page's controls, with refs like @e5. full adds its text.", {}, { full: boolean, offset: integer }],
  click: ["Click an element or option.", { ref: string }],
  type: ["Replace a field's text.", { ref: string, text: string }],
  press: ["Press a key, such as Enter.", { key: string }],
  scroll: ["Scroll the page.", { direction: oneOf("up", "down") }],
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
    const judge: Tool["judge"] = async (args, turn) => {
      const [browser, code] = await Promise.all([load(), import("./actions.ts")]);
      return await browser.use(turn, (visit, signal) => code.judge({ browser, visit, turn, args, signal }, action));
    };
    return {
      schema: schemaOf(`browser_${action}`, ...SCHEMAS[action]),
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
