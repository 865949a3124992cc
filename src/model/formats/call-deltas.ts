import { isObject, parseJson } from "../../runtime/json.ts";
import type { DraftCall } from "../draft.ts";
import type { ToolSchema } from "../types.ts";

export interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown };
  extra_content?: unknown;
}

interface OpenCall {
  call: DraftCall;
  index: number | undefined;
  joined: string;
  /** The last piece, while every piece has repeated the one before and added to it. */
  snapshot: string | undefined;
}

/**
 * Joins the pieces of streamed tool calls. Providers omit or reuse `index` and `id`, and repeat names and arguments, so
 * no one field says where a call starts.
 */
export class CallDeltas {
  readonly #open: OpenCall[] = [];
  readonly #calls: DraftCall[];
  readonly #tools: readonly ToolSchema[];

  constructor(calls: DraftCall[], tools: readonly ToolSchema[]) {
    this.#calls = calls;
    this.#tools = tools;
  }

  add(delta: CallDelta): void {
    const name = delta.function?.name ?? "";
    const piece = argumentText(delta.function?.arguments);
    const earlier = this.#earlier(delta);
    const open = earlier && this.#continues(earlier.call, delta, piece) ? earlier : this.#start(delta, earlier);
    const { call } = open;
    call.id ||= delta.id ?? "";
    call.extra ??= delta.extra_content;
    if (name) call.name = name.startsWith(call.name) || open !== earlier ? name : call.name + name;
    if (piece !== "") addArguments(open, piece);
  }

  #earlier({ id, index, function: called }: CallDelta): OpenCall | undefined {
    if (typeof index !== "number") return this.#open.findLast(({ call }) => call.id === id) ?? this.#open.at(-1);
    const sameIndex = this.#open.filter((open) => open.index === index);
    const found = sameIndex.findLast(({ call }) => call.id === id) ?? sameIndex.at(-1);
    return found ?? (id || called?.name ? undefined : this.#open.at(-1));
  }

  #continues(call: DraftCall, { id, function: called }: CallDelta, piece: string): boolean {
    const name = called?.name;
    // A new id starts a call, except from servers that give every nameless piece its own.
    if (id && call.id && id !== call.id && (name || isWhole(call.arguments))) return false;
    // So does another name, unless the name itself is coming in pieces.
    if (name && call.name && name !== call.name) {
      return call.arguments === "" && !this.#tools.some((tool) => tool.name === call.name);
    }
    // Without ids, only the end of one object shows that the next call has begun.
    const isAnonymous = !id && Boolean(name);
    if (isAnonymous && piece === "" && !call.id && isWhole(call.arguments)) return false;
    if (!startsObjectAfter(call.arguments, piece)) return true;
    return piece === call.arguments || (!isAnonymous && (call.arguments === "{}" || piece === "{}"));
  }

  /** A second object under one name is a second call of that tool. */
  #start({ index }: CallDelta, earlier: OpenCall | undefined): OpenCall {
    const call = { id: "", name: earlier?.call.name ?? "", arguments: "" };
    const open = { call, index: index ?? undefined, joined: "", snapshot: "" };
    this.#calls.push(call);
    this.#open.push(open);
    return open;
  }
}

function addArguments(open: OpenCall, piece: string): void {
  if (startsObjectAfter(open.call.arguments, piece)) {
    // The whole arguments again, or the real ones after a placeholder, or a placeholder after the real ones.
    if (piece !== "{}") open.call.arguments = open.joined = open.snapshot = piece;
    return;
  }
  open.joined += piece;
  open.snapshot = open.snapshot !== undefined && piece.startsWith(open.snapshot) ? piece : undefined;
  // `{"a":` then `{"a":1}` is a repetition, unless a further `}` shows that it was nesting.
  open.call.arguments = open.snapshot !== undefined && isWhole(piece) ? piece : open.joined;
}

/** Some servers send the arguments as an object. */
export function argumentText(value: unknown): string {
  return typeof value === "string" ? value : value === undefined || value === null ? "" : JSON.stringify(value);
}

function isWhole(text: string): boolean {
  return text.trimEnd().endsWith("}") && isObject(parseJson(text));
}

function startsObjectAfter(text: string, piece: string): boolean {
  return piece.trimStart().startsWith("{") && isWhole(text);
}
