import { describeTypes, type ToolTypes } from "./schema/typescript.ts";
import type { Member, Toolkit } from "./toolkit.ts";

export interface Description extends ToolTypes {
  path: string;
  name: string;
  description: string | undefined;
  policy: Member["verdict"];
}

/** A tool with its arguments and its result as TypeScript. */
export async function describeTool(toolkit: Toolkit, member: Member): Promise<Description> {
  const { tool, sharedSchemas } = await toolkit.definition(member);
  const { description, inputSchema, outputSchema = tool.returns } = tool;
  const types = describeTypes({ inputSchema, outputSchema }, sharedSchemas);
  return { path: member.path, name: member.name, policy: member.verdict, description, ...types };
}

export function descriptionText(described: Description): string {
  const { path, policy, description, inputTypeScript, outputTypeScript, typeScriptDefinitions } = described;
  const all = { Arguments: inputTypeScript, Result: outputTypeScript, ...typeScriptDefinitions };
  const declarations = Object.entries(all).map(([name, type]) => `type ${name} = ${type};`);
  return [`${path} (${policy})`, description ?? [], declarations].flat().join("\n\n");
}
