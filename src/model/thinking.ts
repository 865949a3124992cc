const TAGS = ["think", "thinking", "thought", "final"].flatMap((name) => [`<${name}>`, `</${name}>`]);
const LONGEST_TAG = "</thinking>".length;

export interface ThinkingSink {
  text(piece: string): void;
  reasoning(piece: string): void;
  /** All the text so far was reasoning: the server's template had opened the tag itself. */
  retract(): void;
}

/**
 * Separates `<think>` blocks from the answer in text that arrives in pieces. The result does not depend on where the
 * pieces are cut. A tag in code, or in the middle of a sentence, is text that talks about tags, and stays.
 */
export class ThinkingFilter {
  readonly #sink: ThinkingSink;
  #held = "";
  #state: "text" | "thinking" | "final" = "text";
  #hasSeenTag = false;
  #inCode = false;
  /** The end of the answer so far. */
  #tail = "";

  constructor(sink: ThinkingSink) {
    this.#sink = sink;
  }

  push(piece: string): void {
    let rest = this.#held + piece;
    this.#held = "";
    for (let at = rest.indexOf("<"); at >= 0; at = rest.indexOf("<")) {
      this.#emit(rest.slice(0, at));
      const ahead = rest.slice(at, at + LONGEST_TAG).toLowerCase();
      const tag = TAGS.find((known) => ahead.startsWith(known));
      if (!tag && TAGS.some((known) => known.startsWith(ahead))) {
        this.#held = rest.slice(at);
        return;
      }
      const end = at + (tag?.length ?? 1);
      if (!tag || !this.#obey(tag)) this.#emit(rest.slice(at, end));
      this.#hasSeenTag ||= tag !== undefined;
      rest = rest.slice(end);
    }
    this.#emit(rest);
  }

  end(): void {
    this.#emit(this.#held);
    this.#held = "";
  }

  /** Changes state if the tag is markup here. */
  #obey(tag: string): boolean {
    const closes = tag.startsWith("</");
    const isFinal = tag.endsWith("final>");
    if (this.#state === "thinking") {
      if (closes === isFinal) return false;
      this.#state = isFinal ? "final" : "text";
    } else if (this.#inCode) {
      return false;
    } else if (!closes) {
      if (!/(^|[\n.!?]) ?$/.test(this.#tail)) return false;
      this.#state = isFinal ? "final" : "thinking";
    } else if (isFinal) {
      if (this.#state !== "final") return false;
      this.#state = "text";
    } else {
      if (this.#hasSeenTag || tag !== "</think>" || !/(^|[\n.!?\p{L}])$/u.test(this.#tail)) return false;
      this.#sink.retract();
      this.#tail = "";
    }
    return true;
  }

  #emit(piece: string): void {
    if (this.#state === "thinking") return piece ? this.#sink.reasoning(piece) : undefined;
    const text = this.#tail ? piece : piece.trimStart();
    if (!text) return;
    for (let at = text.indexOf("`"); at >= 0; at = text.indexOf("`", at + 1)) this.#inCode = !this.#inCode;
    this.#tail = (this.#tail + text).slice(-3);
    this.#sink.text(text);
  }
}
