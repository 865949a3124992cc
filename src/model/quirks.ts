// How a model departs from its wire format. Names and hosts give a first guess. Behind a proxy they say little, so the
// rest is learnt from refusals, and kept for the life of the process.
import type { ModelFailure } from "./failure.ts";

export type Quirk =
  | "signed-calls"
  | "plain-schemas"
  | "bare-schemas"
  | "reasoning-back"
  | "completion-tokens"
  | "thinking-budget"
  | "short-ids"
  | "alternating"
  | "no-native"
  | "no-summary"
  | "no-effort"
  | "no-stream-options"
  | "no-stream"
  | "no-tools";

export type Quirks = Set<Quirk>;

const BY_NAME: [RegExp, Quirk[]][] = [
  [/gemini/i, ["signed-calls", "plain-schemas"]],
  [/deepseek|kimi|moonshot|mimo/i, ["reasoning-back"]],
  [/api\.openai\.com|\.openai\.azure\.com/, ["completion-tokens"]],
  [/claude-(3|\w+-4(-[015])?(-\d{8})?$)|minimax/i, ["thinking-budget"]],
  [/mistral|ministral|codestral|devstral|magistral/i, ["short-ids", "alternating"]],
];

const BAD_SCHEMA =
  /function_?declarations|input_schema|invalid schema|invalid_function_parameters|function\.parameters|json.schema|parse grammar/i;
const UNKNOWN_FIELD = /unknown|unrecognized|unsupported|not (permitted|allowed|supported)|extra.(forbidden|inputs)/i;

/** A field that a quirk adds, which another host of the same model may not know. */
const BY_FIELD: [string, Quirk][] = [
  ["reasoning_content", "reasoning-back"],
  ["extra_content", "signed-calls"],
];

/** A refusal teaches the first matching quirk that the model does not have yet. */
const BY_REFUSAL: [RegExp, Quirk][] = [
  [/missing.{0,20}thought.?signature|thought.?signature.{0,20}(missing|required)/i, "signed-calls"],
  [
    /(invalid|corrupted).{0,20}signature|signature.{0,20}(invalid|not valid)|encrypted.content|cannot be modified/i,
    "no-native",
  ],
  [/does not support tools|tools param requires|enable-auto-tool-choice|support tool use/i, "no-tools"],
  [/reasoning_content/, "reasoning-back"],
  [BAD_SCHEMA, "plain-schemas"],
  [BAD_SCHEMA, "bare-schemas"],
  [/max_completion_tokens/, "completion-tokens"],
  [/stream_options/, "no-stream-options"],
  [/verified to stream|stream(ing)?\W.{0,20}not support/i, "no-stream"],
  [/reasoning.summar/i, "no-summary"],
  [/adaptive/i, "thinking-budget"],
  [/reasoning.?effort|effort parameter|output_config|not support thinking|thinking.level/i, "no-effort"],
  [/tool.call.id.{0,80}(length|9)/i, "short-ids"],
  [/roles must alternate|role .user. after role .tool|successive user/i, "alternating"],
];

export function guessQuirks(model: string, baseUrl: string): Quirks {
  const name = `${baseUrl} ${model}`;
  return new Set(BY_NAME.flatMap(([pattern, quirks]) => (pattern.test(name) ? quirks : [])));
}

/** Changes `quirks` to suit a refusal. Returns false if the same request would be sent again. */
export function learnQuirk(quirks: Quirks, { status, detail }: ModelFailure): boolean {
  if (status === 429) return false;
  const unwanted = UNKNOWN_FIELD.test(detail) && BY_FIELD.find(([field]) => detail.includes(field));
  if (unwanted) return quirks.delete(unwanted[1]);
  const lesson = BY_REFUSAL.find(([pattern, quirk]) => !quirks.has(quirk) && pattern.test(detail));
  if (lesson) quirks.add(lesson[1]);
  return lesson !== undefined;
}
