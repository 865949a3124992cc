// Puts a server's questions to the person, one field at a time.
import { approvalAnswer, approvalIn, governs } from "../../mcp/governance.ts";
import type { CallContext, ElicitResult } from "../../mcp/service.ts";
import { isObject, type JsonObject } from "../../runtime/json.ts";
import { shorten, withoutInvisible } from "../../runtime/text.ts";
import type { ToolContext } from "../tool.ts";
import type { McpServer } from "./mcp-catalog.ts";

type Ask = NonNullable<ToolContext["ask"]>;
type Value = NonNullable<ElicitResult["content"]>[string];

const DECLINE = "Decline";
const SKIP = "Skip";
const MAX_FIELDS = 20;
const MAX_TRIES = 3;

export function elicitation({ name, service }: McpServer, context: ToolContext): CallContext["elicit"] {
  const { ask, approve, turn } = context;
  if (!ask || !approve) return undefined;
  return async (request, options) => {
    const approval = governs(service.capabilities()) ? approvalIn(request) : undefined;
    if (approval) {
      // A hub knows the whole gateway as one caller, so its own "always" would be a grant to every turn.
      const grant = `${name}:${approval.tool}`;
      const decision = (await turn.person.hasGranted(grant)) ? "once" : await approve(approval, options?.signal);
      if (decision === "always") await turn.person.grant(grant);
      return approvalAnswer(decision === "always" ? "once" : decision);
    }
    if (request.mode === "url") return { action: "decline" };
    const heading = `The MCP server ${name} asks: ${shorten(request.message, 1000)}`;
    const askAbout: Ask = (field, choices) =>
      ask(withoutInvisible(`${heading}\n${field}`.trim()), choices, options?.signal);
    return await fillForm(request.requestedSchema, askAbout);
  };
}

async function fillForm(form: { properties: JsonObject; required?: string[] }, ask: Ask): Promise<ElicitResult> {
  const fields = Object.entries(form.properties);
  if (fields.length > MAX_FIELDS) return { action: "decline" };
  if (fields.length === 0) {
    const answer = await ask("", ["Accept", DECLINE]);
    if (answer === undefined) return { action: "cancel" };
    return /^(accept|yes|y|ok)$/i.test(answer.trim()) ? { action: "accept", content: {} } : { action: "decline" };
  }
  const content: Record<string, Value> = {};
  for (const [key, field] of fields) {
    const answer = await askField(key, isObject(field) ? field : {}, form.required?.includes(key) ?? false, ask);
    if ("action" in answer) return answer;
    if (answer.value !== undefined) content[key] = answer.value;
  }
  return { action: "accept", content };
}

async function askField(
  key: string,
  field: JsonObject,
  isRequired: boolean,
  ask: Ask,
): Promise<{ value?: Value } | { action: "cancel" | "decline" }> {
  const options = optionsOf(field);
  const label = shorten([field.title ?? key, field.description].filter(Boolean).join(": "), 300);
  const choices = [...options.keys(), ...(isRequired ? [] : [SKIP]), DECLINE];
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const answer = (await ask(tries === 0 ? label : `That answer does not fit. ${label}`, choices))?.trim();
    if (answer === undefined) break;
    if (sameWord(answer, DECLINE)) return { action: "decline" };
    if (sameWord(answer, SKIP) && !isRequired) return {};
    const value = valueOf(answer, field, options);
    if (value !== undefined) return { value };
  }
  return { action: "cancel" };
}

/** A field's values by their labels. */
function optionsOf(field: JsonObject): Map<string, string | boolean> {
  if (field.type === "boolean") return new Map(Object.entries({ Yes: true, No: false }));
  const { enum: values, oneOf, anyOf } = isObject(field.items) ? field.items : field;
  if (Array.isArray(values)) return new Map(values.map((value) => [String(value), String(value)]));
  const titled = [oneOf ?? anyOf].flat().filter(isObject);
  return new Map(titled.map((option) => [String(option.title ?? option.const), String(option.const)]));
}

function valueOf(answer: string, field: JsonObject, options: Map<string, string | boolean>): Value | undefined {
  const pick = (word: string): string | boolean | undefined =>
    [...options].find(([label, value]) => sameWord(word, label) || sameWord(word, String(value)))?.[1];
  if (field.type === "array") {
    const picked = answer.split(",").map(pick);
    return picked.every((value) => typeof value === "string") ? picked : undefined;
  }
  if (options.size > 0) return pick(answer);
  if (field.type !== "number" && field.type !== "integer") return answer;
  const number = Number(answer || NaN);
  const isInRange = number >= Number(field.minimum ?? -Infinity) && number <= Number(field.maximum ?? Infinity);
  return isInRange && (field.type === "integer" ? Number.isInteger(number) : Number.isFinite(number))
    ? number
    : undefined;
}

function sameWord(typed: string, word: string): boolean {
  return typed.trim().toLowerCase() === word.toLowerCase();
}
