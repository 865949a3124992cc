// A reply, `{ text, reasoning, calls, usage, truncated }`, in each wire format: whole, and as the events of a stream.
const words = (text = "") => text.match(/\s*\S+\s*|\s+/g) ?? [];
const halves = (text) => [text.slice(0, text.length / 2), text.slice(text.length / 2)];

export const renderers = { chat, responses, anthropic };

function chat({ text, reasoning, calls, usage, truncated }, { body }) {
  const finish_reason = truncated ? "length" : calls.length > 0 ? "tool_calls" : "stop";
  const toolCalls = calls.map(({ id, name, json, signature }) => ({
    id,
    type: "function",
    function: { name, arguments: json },
    extra_content: signature && { google: { thought_signature: signature } },
  }));
  const head = { id: "chatcmpl-1", model: body.model, created: 0 };
  const chunk = (delta, finish = null) => ({
    ...head,
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason: finish }],
  });
  const counts = {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    prompt_tokens_details: { cached_tokens: usage.cached },
  };
  const message = { role: "assistant", content: text ?? null, reasoning_content: reasoning, tool_calls: toolCalls };
  return {
    whole: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage: counts },
    events: [
      chunk({ role: "assistant", content: null }),
      ...words(reasoning).map((piece) => chunk({ reasoning_content: piece })),
      ...words(text).map((piece) => chunk({ content: piece })),
      ...toolCalls.flatMap((call, index) => [
        chunk({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] }),
        ...halves(call.function.arguments).map((piece) =>
          chunk({ tool_calls: [{ index, function: { arguments: piece } }] }),
        ),
      ]),
      chunk({}, finish_reason),
      ...(body.stream_options?.include_usage ? [{ ...head, choices: [], usage: counts }] : []),
      "data: [DONE]\n\n",
    ],
  };
}

function responses({ text, reasoning, calls, usage, truncated }) {
  const thought = { type: "reasoning", id: "rs_1", summary: [{ type: "summary_text", text: reasoning }] };
  const output = [
    ...(reasoning ? [{ ...thought, encrypted_content: btoa(reasoning) }] : []),
    ...(text ? [{ type: "message", id: "msg_1", role: "assistant", content: [{ type: "output_text", text }] }] : []),
    ...calls.map(({ id, name, json }) => ({
      type: "function_call",
      id: `fc_${id}`,
      call_id: id,
      name,
      arguments: json,
    })),
  ];
  const whole = {
    object: "response",
    status: truncated ? "incomplete" : "completed",
    error: null,
    incomplete_details: truncated ? { reason: "max_output_tokens" } : null,
    output,
    usage: {
      input_tokens: usage.input,
      output_tokens: usage.output,
      input_tokens_details: { cached_tokens: usage.cached },
    },
  };
  const deltas = (item) =>
    ({
      reasoning: words(reasoning).map((delta) => ({ type: "response.reasoning_summary_text.delta", delta })),
      message: words(text).map((delta) => ({ type: "response.output_text.delta", delta })),
    })[item.type] ?? halves(item.arguments).map((delta) => ({ type: "response.function_call_arguments.delta", delta }));
  return {
    whole,
    events: [
      { type: "response.created", response: { status: "in_progress", output: [] } },
      ...output.flatMap((item) => [...deltas(item), { type: "response.output_item.done", item }]),
      { type: `response.${whole.status}`, response: whole },
    ],
  };
}

function anthropic({ text, reasoning, calls, usage, truncated }) {
  const blocks = [];
  if (reasoning) {
    const signature = btoa(reasoning);
    blocks.push({
      whole: () => ({ type: "thinking", thinking: reasoning, signature }),
      start: { type: "thinking", thinking: "", signature: "" },
      deltas: [
        ...words(reasoning).map((thinking) => ({ type: "thinking_delta", thinking })),
        { type: "signature_delta", signature },
      ],
    });
  }
  if (text) {
    const deltas = words(text).map((piece) => ({ type: "text_delta", text: piece }));
    blocks.push({ whole: () => ({ type: "text", text }), start: { type: "text", text: "" }, deltas });
  }
  for (const { id, name, json } of calls) {
    const start = { type: "tool_use", id, name, input: {} };
    const deltas = halves(json).map((partial_json) => ({ type: "input_json_delta", partial_json }));
    blocks.push({ whole: () => ({ ...start, input: JSON.parse(json) }), start, deltas });
  }
  const stop_reason = truncated ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
  const counts = { input_tokens: usage.input - usage.cached, cache_read_input_tokens: usage.cached, output_tokens: 1 };
  const message = { type: "message", role: "assistant", content: [], stop_reason: null, usage: counts };
  return {
    get whole() {
      const content = blocks.map((block) => block.whole());
      return { ...message, content, stop_reason, usage: { ...counts, output_tokens: usage.output } };
    },
    events: [
      { type: "message_start", message },
      { type: "ping" },
      ...blocks.flatMap(({ start, deltas }, index) => [
        { type: "content_block_start", index, content_block: start },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: usage.output } },
      { type: "message_stop" },
    ],
  };
}
