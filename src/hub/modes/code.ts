import type { ElicitResult } from "../../mcp/service.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Hub } from "../hub.ts";
import type { Toolkit } from "../toolkit.ts";
import { badArgument, objectArgument, textArgument } from "./arguments.ts";
import { GUIDE, SHORT_GUIDE } from "./guide.ts";
import { integrationsLine, reachOf, type OwnTool } from "./own-tools.ts";

const ACTIONS = ["accept", "decline", "cancel"] as const;
const TEXT = { type: "string" };

export function codeTools(hub: Hub, toolkit: Toolkit): OwnTool[] {
  const description = `${SHORT_GUIDE} Find paths with tools.search({query}) and arguments with tools.describe.tool({path}). The full guide: skills({name: "execute"}). ${integrationsLine(toolkit)}`;
  return [execute(hub, toolkit, { description, canResume: true }), resume(hub, toolkit), skills];
}

/** What `auto` adds to the tools of `search`. A script that a person approves goes on by the same `execute`. */
export function scriptTools(hub: Hub, toolkit: Toolkit): OwnTool[] {
  const canResume = toolkit.settings.self_approval;
  const description = `To chain calls or trim large results. ${SHORT_GUIDE}`;
  return [execute(hub, toolkit, { description, canResume }), ...(canResume ? [resume(hub, toolkit)] : [])];
}

function execute(
  hub: Hub,
  toolkit: Toolkit,
  { description, canResume }: { description: string; canResume: boolean },
): OwnTool {
  return {
    tool: {
      name: "execute",
      description,
      inputSchema: { type: "object", properties: { code: TEXT }, required: ["code"] },
      annotations: reachOf(toolkit),
    },
    async run(args, caller, context) {
      const scripts = await hub.scripts();
      return await scripts.execute({ hub, toolkit, caller }, textArgument(args, "code"), { context, canResume });
    },
  };
}

function resume(hub: Hub, toolkit: Toolkit): OwnTool {
  return {
    tool: {
      name: "resume",
      description: "Go on with a paused script, as its reply says.",
      inputSchema: {
        type: "object",
        properties: {
          executionId: TEXT,
          action: { ...TEXT, enum: [...ACTIONS] },
          content: { ...TEXT, description: "The requested fields, as JSON" },
        },
        required: ["executionId"],
      },
      annotations: reachOf(toolkit),
    },
    async run(args, caller, context) {
      const [id, answer] = [textArgument(args, "executionId"), answerIn(args)];
      const scripts = await hub.scripts();
      return await scripts.resume({ hub, toolkit, caller }, id, answer, { context, canResume: true });
    },
  };
}

function answerIn(args: JsonObject): ElicitResult | undefined {
  if (!args.action) return undefined;
  const action = ACTIONS.find((known) => known === args.action);
  if (!action) throw badArgument("action", `one of ${ACTIONS.join(", ")}`);
  if (action !== "accept") return { action };
  return { action, content: objectArgument(args, "content") as ElicitResult["content"] };
}

const skills: OwnTool = {
  tool: {
    name: "skills",
    description: "Read a guide, or list the guides.",
    inputSchema: { type: "object", properties: { name: TEXT } },
    annotations: { readOnlyHint: true },
  },
  async run(args) {
    const name = textArgument(args, "name", "");
    if (name !== "" && name !== "execute") throw badArgument("name", '"execute", or left out');
    const text = name === "" ? 'There is one guide, "execute": how to find and call tools in a script.' : GUIDE;
    return { content: [{ type: "text", text }] };
  },
};
