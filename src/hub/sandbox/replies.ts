// The results of `execute` and `resume`, in Executor's shapes.
import type { CallToolResult } from "../../mcp/service.ts";
import { parseJson, type JsonObject } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import type { Question, Scope } from "./calls.ts";
import type { Journal } from "./journal.ts";
import type { Output } from "./play.ts";
import type { Ending } from "./protocol.ts";

const MAX_ARGUMENTS = 4000;
const NO_FIELDS = { type: "object", properties: {} };

function reply(lines: string[], structuredContent: JsonObject): CallToolResult {
  return { content: [{ type: "text", text: lines.join("\n") }], structuredContent };
}

export function endReply(ending: Ending, { logs, emitted }: Output): CallToolResult {
  const logLines = logs.length > 0 ? ["", "Logs:", ...logs] : [];
  const output = { ...(emitted.length > 0 && { emitted: emitted.length }), logs };
  if ("error" in ending) {
    const { error } = ending;
    const heading = error.startsWith("Error: ") ? error : `Error: ${error}`;
    const failed = reply([heading, ...logLines], { status: "error", error, ...output });
    return { ...failed, content: [...failed.content, ...emitted], isError: true };
  }
  const { result, text, isCut } = ending;
  const fields = { status: "completed", result, ...(isCut && { truncated: true }), ...output };
  const completed = reply([result === null ? "(no result)" : text, ...logLines], fields);
  return { ...completed, content: [...emitted, ...completed.content] };
}

/** The stored reply of an execution, for a client that sends the same script again. */
export function repeatedReply(stored: CallToolResult): CallToolResult {
  const text =
    "Nothing was run now. This is how the same script ended earlier, while its question to a person was still open. To run it afresh, execute it once more.";
  const structuredContent = { ...(stored.structuredContent as JsonObject), replayed: true };
  return { ...stored, content: [...stored.content, { type: "text", text }], structuredContent };
}

export function notFoundReply(executionId: string): CallToolResult {
  const text = `There is no execution ${shorten(executionId, 80)}: it has expired, or it is another caller's. Execute the script again.`;
  return { ...reply([text], { status: "execution_not_found", executionId, recovery: "re_execute" }), isError: true };
}

export async function approvalPause(
  { hub, toolkit }: Scope,
  journal: Journal,
  canResume: boolean,
): Promise<CallToolResult> {
  const executionId = journal.row.id;
  const approvals = await hub.approvals.getAll(journal.approvalIds());
  const waiting = approvals.map(({ id, tool, arguments: args }) => {
    return { approvalId: id, approvalUrl: hub.approvals.linkTo(id), address: `tools.${tool}`, args: bounded(args) };
  });
  const { approvalId, approvalUrl, address, args } = waiting[0] ?? {};
  const message = `${address} needs approval, and has not been called. Arguments: ${JSON.stringify(args)}`;
  if (toolkit.settings.self_approval) {
    const instructions = `Ask the user. Then call resume with executionId "${executionId}" and action "accept" or "decline".`;
    const interaction = { kind: "form", message, instructions, address, args, requestedSchema: NO_FIELDS };
    const fields = { status: "waiting_for_interaction", executionId, approvalId, approvalUrl, interaction };
    return reply([`The script is paused: ${message}`, instructions], fields);
  }
  const ways = waiting.map(({ approvalId: id, approvalUrl: url, address: name }) => {
    return `- ${name}: ${url ? `open ${url} or ` : ""}run "talaria hub approvals approve ${id}"`;
  });
  const goOn = canResume ? `call resume with executionId "${executionId}"` : "call execute with exactly the same code";
  const resumePrompt = `Once the owner has answered, ${goOn}. No call that was already made is made again.`;
  const lines = [`The script is paused: ${message}`, "Only a person can approve. Tell the owner to:", ...ways];
  const fields = { status: "user_approval_required", executionId, approvalId, approvalUrl, resumePrompt };
  return reply([...lines, resumePrompt], { ...fields, approvals: waiting });
}

export function questionPause(executionId: string, { call, request }: Question): CallToolResult {
  const { message } = request;
  const [kind, detail] =
    request.mode === "url" ? ["url", { url: request.url }] : ["form", { requestedSchema: request.requestedSchema }];
  const task =
    kind === "url" ? "Have the user open the URL" : "Ask the user for these fields, to pass as JSON in content";
  const instructions = `${task}. Then call resume with executionId "${executionId}" and action "accept" or "decline".`;
  const about = { address: `tools.${call.path}`, args: bounded(parseJson(call.args)) };
  const interaction = { kind, message, instructions, ...about, ...detail };
  const lines = [`The script is paused, as ${call.path} asks: ${message}`, JSON.stringify(detail), instructions];
  return reply(lines, { status: "waiting_for_interaction", executionId, interaction });
}

function bounded(args: unknown): unknown {
  const json = JSON.stringify(args);
  return json.length <= MAX_ARGUMENTS ? args : shorten(json, MAX_ARGUMENTS);
}
