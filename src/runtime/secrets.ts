export const MASK = "[secret]";

/** Shorter values would mask ordinary words and numbers. */
const MIN_LENGTH = 8;
const START_LENGTH = 24;
const PLACEHOLDER = /^(not[-_]needed|not[-_]required|no[-_]key[-_]required|lm-studio|\$\{.*\})$/i;
const SECRET_NAME = /token|secret|passw|passphrase|credential|authorization|cookie|(^|[_-]|api)key$/i;

/** Whether a variable, header or setting of this name should be taken to hold a secret. */
export function namesSecret(name: string): boolean {
  return SECRET_NAME.test(name);
}

function formsOf(secret: string): string[] {
  return [secret, encodeURIComponent(secret.toWellFormed()), JSON.stringify(secret).slice(1, -1)];
}

/** The secrets that this process knows, so that they can be masked by exact value wherever text leaves it. */
export class Secrets {
  #forms: string[] = [];
  /** Finds the start of any form in one pass, which spares most texts a pass for each. */
  #starts: RegExp | undefined;

  add(value: string | undefined): void {
    const secret = value?.replace(/^(Bearer|Basic|Bot|Token) +/i, "").trim();
    if (!secret || secret.length < MIN_LENGTH || PLACEHOLDER.test(secret)) return;
    // Longest first, so that a secret which contains another is masked whole.
    this.#forms = [...new Set([...this.#forms, ...formsOf(secret)])].sort((a, b) => b.length - a.length);
    this.#starts = undefined;
  }

  /** For a token that is no longer valid. */
  remove(secret: string | undefined): void {
    const forms = formsOf(secret ?? "");
    this.#forms = this.#forms.filter((form) => !forms.includes(form));
  }

  mask(text: string): string {
    if (!this.#mayHoldSecret(text)) return text;
    return this.#forms.reduce((masked, form) => masked.replaceAll(form, MASK), text);
  }

  /** Masks every string of a JSON value. What holds no secret is not copied. */
  maskJson<T>(value: T): T {
    if (typeof value === "string") return this.mask(value) as T;
    if (typeof value !== "object" || value === null || !this.#mayHoldSecret(value)) return value;
    if (Array.isArray(value)) return value.map((item: unknown) => this.maskJson(item)) as T;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.mask(key), this.maskJson(item)])) as T;
  }

  /** Masks text that is still growing: an ending that may be the start of a secret is held back. */
  maskDraft(text: string): { safe: string; held: string } {
    const masked = this.mask(text);
    let end = masked.length;
    for (const form of this.#forms) {
      for (let start = Math.max(0, masked.length - form.length + 1); start < end; start++) {
        if (masked[start] === form[0] && form.startsWith(masked.slice(start))) end = start;
      }
    }
    return { safe: masked.slice(0, end), held: masked.slice(end) };
  }

  #mayHoldSecret(value: unknown): boolean {
    if (this.#forms.length === 0) return false;
    if (typeof value === "string") {
      this.#starts ??= new RegExp(this.#forms.map((form) => RegExp.escape(form.slice(0, START_LENGTH))).join("|"));
      return value.length >= MIN_LENGTH && this.#starts.test(value);
    }
    if (typeof value !== "object" || value === null) return false;
    if (Array.isArray(value)) return value.some((item) => this.#mayHoldSecret(item));
    return Object.keys(value).some((key) => this.#mayHoldSecret(key) || this.#mayHoldSecret(value[key as never]));
  }
}
