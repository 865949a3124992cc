// What a failed request means, read from the many ways in which providers say it.
import { isObject, parseJson } from "../runtime/json.ts";
import { shorten } from "../runtime/text.ts";

/**
 * `passing` may work if repeated. `down` will not for a while. `refused` is about this request, not about the model.
 * `stalled` ran into a deadline.
 */
export type FailureKind = "passing" | "down" | "refused" | "stalled";

export class ModelFailure extends Error {
  readonly kind: FailureKind;
  readonly status: number | undefined;
  /** All that the provider said, for matching. */
  readonly detail: string;
  readonly retryAfterMs: number | undefined;

  constructor(
    kind: FailureKind,
    message: string,
    facts: { status?: number; detail?: string; retryAfterMs?: number } = {},
  ) {
    super(message);
    this.kind = kind;
    this.status = facts.status;
    this.detail = facts.detail ?? "";
    this.retryAfterMs = facts.retryAfterMs;
  }
}

const MAX_DETAIL = 8000;
const OUT_OF_SERVICE =
  /model_not_found|unknown (provider for )?model|auth_unavailable|auth_not_found|insufficient_quota|credit balance|api.key.(not valid|invalid)/i;
const OVERFLOW =
  /maximum (context|prompt) length|(prompt|input) (is )?too long|exceeds? (the )?context (limit|window|size)|available context size|context (size|length|window) (has been |was |is )?exceeded|context_length_exceeded|context_window_exceeded|exceeds the maximum number of tokens|exceeded model token limit|reduce the length of the messages|greater than the context length|上下文.{0,12}(超|过长)|超(出|过).{0,12}(上下文|最大长度)|(输入|提示词?|prompt ?).{0,6}(过长|超长)/i;
const WINDOW =
  /(?:maximum context length is|maximum prompt length is|"n_ctx":|context size \(|tokens >|tokens allowed \(?) ?(\d{3,})/i;

export function httpFailure(response: Response, body: string, now: number): ModelFailure {
  const { status, statusText } = response;
  const detail = body.slice(0, MAX_DETAIL);
  const said = body.trimStart().startsWith("<") ? undefined : wordsOf(parseJson(body) ?? body);
  const message = `${status} ${said || statusText}`.trim();
  return new ModelFailure(kindOf(status, detail), message, { status, detail, retryAfterMs: waitIn(response, now) });
}

/** An error sent inside a successful response. */
export function streamFailure(error: unknown): ModelFailure {
  const detail = JSON.stringify(error ?? {}).slice(0, MAX_DETAIL);
  const status = isObject(error) && typeof error.code === "number" && error.code >= 400 ? error.code : undefined;
  const message = wordsOf(error) || "it reported an error and gave no cause";
  return new ModelFailure(kindOf(status ?? 500, detail), message, { status, detail });
}

/** Whether the provider says that the prompt is too long for the model. A limit on tokens per minute is not that. */
export function saysOverflow({ status, detail }: ModelFailure, patterns: readonly string[]): boolean {
  // Parsed too, since JSON may spell other alphabets as escapes.
  const said = `${detail} ${JSON.stringify(parseJson(detail)) ?? ""}`.toLowerCase();
  return patterns.some((pattern) => said.includes(pattern.toLowerCase())) || (status !== 429 && OVERFLOW.test(said));
}

/** The size of the window, if an overflow error states it. */
export function windowIn({ detail }: ModelFailure): number | undefined {
  return Number(WINDOW.exec(detail)?.[1]) || undefined;
}

/** Whether a request that holds images was refused for them. */
export function blamesImage({ kind, status, detail }: ModelFailure): boolean {
  if (status === 413) return true;
  const isRefusal = kind === "refused" || /support|invalid|decode|failed to (load|process)/i.test(detail);
  return status !== 429 && isRefusal && /image|multi-?modal|\bvision|inline_?data|图片/i.test(detail);
}

function kindOf(status: number, detail: string): FailureKind {
  if (status < 400 || [401, 402, 403, 404, 405].includes(status) || OUT_OF_SERVICE.test(detail)) return "down";
  return status >= 500 || [408, 409, 425, 429].includes(status) ? "passing" : "refused";
}

/** Proxies nest the provider's error in their own, sometimes as JSON text. */
function wordsOf(error: unknown, depth = 0): string | undefined {
  if (depth > 8) return undefined;
  if (Array.isArray(error)) return wordsOf(error[0], depth + 1);
  if (isObject(error)) {
    const inner = isObject(error.error) ? error.error : (error.message ?? error.error ?? error.detail ?? error.code);
    return wordsOf(inner, depth + 1);
  }
  if (typeof error !== "string") return undefined;
  const nested = parseJson(error);
  return typeof nested === "object" ? wordsOf(nested, depth + 1) : shorten(error.replace(/\s+/g, " ").trim(), 1000);
}

function waitIn({ headers }: Response, now: number): number | undefined {
  const header = headers.get("retry-after") ?? "";
  const waits = [
    Number.parseFloat(headers.get("retry-after-ms") ?? ""),
    Number(header || NaN) * 1000,
    Date.parse(header) - now,
  ];
  return waits.find((wait) => wait >= 0);
}
