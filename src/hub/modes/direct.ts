import type { Tool } from "../../mcp/service.ts";
import { resultOf } from "../outcome.ts";
import { withDefinitions } from "../schema/refs.ts";
import type { Member, Toolkit } from "../toolkit.ts";
import { directNames, validName } from "./direct-names.ts";
import type { Surface } from "./surface.ts";

/** Every visible tool under a name of its own. */
export async function directSurface(toolkit: Toolkit): Promise<Surface> {
  const { prefix } = toolkit.settings;
  const visible = directNames(toolkit.tools(), prefix);
  const tools: Tool[] = [];
  for (const [name, member] of visible) tools.push(await listed(toolkit, member, name));

  /** A name that is not listed still goes to the policy point, which says why and records it. */
  function pathOfUnlisted(name: string): string {
    const blocked = toolkit.members().filter((tool) => !toolkit.find(tool.path));
    const owner = toolkit.integrations().findLast((integration) => name.startsWith(`${validName(integration.name)}_`));
    const guess = owner && prefix ? `${owner.name}.${name.slice(validName(owner.name).length + 1)}` : name;
    return directNames(blocked, prefix).get(name)?.path ?? guess;
  }

  return {
    tools,
    async callTool(name, args, caller, context) {
      return resultOf(await toolkit.call(visible.get(name)?.path ?? pathOfUnlisted(name), args, caller, context));
    },
  };
}

async function listed(toolkit: Toolkit, member: Member, name: string): Promise<Tool> {
  const { tool, sharedSchemas } = await toolkit.definition(member);
  const { title, description, outputSchema, annotations, icons, _meta } = tool;
  const inputSchema = sharedSchemas ? withDefinitions(tool.inputSchema, sharedSchemas) : tool.inputSchema;
  return { name, title, description, inputSchema, outputSchema, annotations, icons, _meta };
}
