/** An expected failure. `message` names the cause, `hint` the next step, and `code` is stable for programs. */
export class TalariaError extends Error {
  readonly code: string;
  readonly hint: string | undefined;

  constructor(code: string, message: string, options: { hint?: string; cause?: unknown } = {}) {
    super(message, options);
    this.code = code;
    this.hint = options.hint;
  }
}

/** The code of one of our errors or of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** An error as a person should read it: the cause, then the next step. */
export function explain(error: unknown): string {
  if (error instanceof TalariaError && error.hint) return `${error.message} ${error.hint}`;
  return error instanceof Error ? error.message : String(error);
}
