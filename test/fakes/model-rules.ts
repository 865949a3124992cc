// What real providers refuse. Each check returns the provider's complaint, or nothing.
const NAME = /^[A-Za-z_][A-Za-z0-9_-]{0,63}$/;
const GEMINI_KEYWORDS = new Set(
  "type format title description nullable enum items properties required anyOf default pattern minimum maximum minLength maxLength minItems maxItems minProperties maxProperties".split(
    " ",
  ),
);

/** Any format's request as chat messages: `{ role, content, images, tool_calls, tool_call_id }`, content being text. */
export function readRequest(format, body) {
  const tools = (body.tools ?? []).map((tool) => {
    const { name, description, parameters, input_schema } = tool.function ?? tool;
    return { name, description, parameters: parameters ?? input_schema };
  });
  const system = body.instructions ?? body.system;
  const items = { chat: body.messages, responses: body.input, anthropic: body.messages }[format] ?? [];
  const messages = system ? [{ role: "system", ...readContent(system) }] : [];
  for (const item of items) {
    if (format === "chat") messages.push({ ...item, ...readContent(item.content) });
    else if (format === "anthropic") messages.push(...readBlocks(item));
    else readItem(item, messages);
  }
  return { tools, messages };
}

function readContent(content) {
  const parts = Array.isArray(content) ? content : [{ text: content ?? "" }];
  return {
    content: parts.flatMap((part) => part.text ?? []).join("\n"),
    images: parts.flatMap((part) => part.image_url?.url ?? part.image_url ?? part.source?.data ?? []),
  };
}

function readBlocks({ role, content }) {
  const blocks = (type) => content.filter((block) => block.type === type);
  const results = blocks("tool_result").map((block) => ({
    role: "tool",
    tool_call_id: block.tool_use_id,
    ...readContent(block.content),
  }));
  const calls = blocks("tool_use").map(({ id, name, input }) => ({
    id,
    function: { name, arguments: JSON.stringify(input) },
  }));
  const rest = { role, ...readContent(content), ...(calls.length > 0 && { tool_calls: calls }) };
  return results.length === content.length ? results : [...results, rest];
}

function readItem(item, messages) {
  if (item.type === "function_call") {
    if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", ...readContent("") });
    (messages.at(-1).tool_calls ??= []).push({ id: item.call_id, function: item });
  } else if (item.type === "function_call_output") {
    messages.push({ role: "tool", tool_call_id: item.call_id, ...readContent(item.output) });
  } else if (item.role) messages.push({ role: item.role, ...readContent(item.content) });
}

export function complaintAbout(request, { gemini }) {
  if (!request.body.model) return "you must provide a model parameter";
  if (/\\ud[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..)\\ud[c-f]/i.test(request.raw)) return "no low surrogate in string";
  const anthropic = request.format === "anthropic" ? checkAnthropic(request.body) : undefined;
  return (
    checkTools(request) ?? checkHistory(request.messages) ?? anthropic ?? (gemini ? checkGemini(request) : undefined)
  );
}

function checkTools({ body, tools }) {
  if (body.tools?.length === 0) return "'tools' is an empty array";
  if (tools.length > 128) return "'tools' is too long: at most 128";
  if (new Set(tools.map(({ name }) => name)).size < tools.length) return "Tool names must be unique";
  for (const { name, parameters } of tools) {
    if (!NAME.test(name)) return `Invalid tool name '${name}'`;
    if (parameters?.type !== "object" || parameters.anyOf || parameters.oneOf || parameters.allOf) {
      return `Invalid schema for function '${name}': it must be an object, with no union at the top level`;
    }
  }
}

function checkHistory(messages) {
  if (!messages.some(({ role }) => role === "user")) return "The messages hold no user message";
  let open = new Set();
  for (const { role, content, images, tool_calls: calls, tool_call_id: answered } of messages) {
    if (role === "tool") {
      if (!open.delete(answered)) return `A message with role 'tool' must answer a preceding tool call: ${answered}`;
      continue;
    }
    if (open.size > 0) break;
    if (!content.trim() && !calls?.length && images.length === 0) return `A message with role '${role}' is empty`;
    open = new Set(calls?.map(({ id }) => id));
    if (calls && (open.size !== calls.length || !calls.every(({ id }) => id))) return "Tool calls need distinct ids";
    for (const { function: called } of calls ?? []) {
      if (!NAME.test(called.name)) return `Invalid name in a tool call: '${called.name}'`;
      if (!isJsonObject(called.arguments)) return "The arguments of a tool call must be a JSON object";
    }
  }
  if (open.size > 0) return `These tool calls have no result: ${[...open].join(", ")}`;
}

function isJsonObject(text) {
  try {
    return JSON.parse(text).constructor === Object;
  } catch {
    return false;
  }
}

function checkAnthropic({ max_tokens, system = [], messages, thinking }) {
  const blocks = [...system, ...messages.flatMap(({ content }) => content)];
  const ids = blocks.filter(({ type }) => type === "tool_use").map(({ id }) => id);
  if (!(max_tokens > 0)) return "max_tokens: Field required";
  if (thinking?.budget_tokens >= max_tokens) return "max_tokens must be greater than thinking.budget_tokens";
  if (blocks.filter((block) => block.cache_control).length > 4) return "At most 4 blocks may have cache_control";
  if (blocks.some(({ type, text }) => type === "text" && !text.trim())) return "Text blocks must be non-empty";
  if (blocks.some(({ type, signature }) => type === "thinking" && !signature))
    return "Invalid signature in thinking block";
  if (new Set(ids).size < ids.length || !ids.every((id) => /^[\w-]+$/.test(id)))
    return "tool_use ids must be unique and plain";
}

function checkGemini({ tools, messages, signatures }) {
  for (const [index, { parameters }] of tools.entries()) {
    const fault = geminiFault(parameters);
    if (fault)
      return `Invalid JSON payload received. ${fault} at 'tools[0].function_declarations[${index}].parameters'`;
  }
  for (const { tool_calls: calls } of messages.filter((message) => message.tool_calls)) {
    const signature = calls[0].extra_content?.google?.thought_signature;
    if (!signature) return "Function call is missing a thought_signature in functionCall parts.";
    if (signature !== "skip_thought_signature_validator" && !signatures.has(signature))
      return "Corrupted thought signature.";
  }
}

function geminiFault(schema) {
  const unknown = Object.keys(schema).find((key) => !GEMINI_KEYWORDS.has(key));
  if (unknown) return `Unknown name "${unknown}"`;
  if (!schema.anyOf && (typeof schema.type !== "string" || schema.type === "null")) return "Invalid value of type";
  if (schema.enum?.some((value) => typeof value !== "string" || value === "")) return "Invalid value of enum";
  if (schema.type === "array" && !schema.items) return "Missing field items";
  if (schema.required?.some((name) => !Object.hasOwn(schema.properties ?? {}, name))) return "Property is not defined";
  const inner = [...Object.values(schema.properties ?? {}), ...(schema.anyOf ?? []), ...[schema.items ?? []].flat()];
  return inner.map(geminiFault).find(Boolean);
}
