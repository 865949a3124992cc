// The globals of a script. `setUpGuest` runs inside QuickJS, from its own source text, so it can use nothing outside itself.

/** Tells the host something, as JSON. It throws if the host refuses. */
type Send = (kind: string, json: string) => string | undefined;

export interface Guest {
  start: (body: () => Promise<unknown>, seed: string) => void;
  answer: (call: number, isThrown: boolean, text: string) => void;
}

export function setUpGuest(send: Send): Guest {
  const { stringify, parse } = JSON;
  const waiting = new Map<
    number,
    { resolve: (value: unknown) => void; reject: (error: Error) => void; error: Error }
  >();
  let calls = 0;
  let [a, b, c, d] = [0, 0, 0, 0];

  function tell(kind: string, ...values: unknown[]): string | undefined {
    return send(kind, stringify(values));
  }

  function textOf(value: unknown): string {
    if (typeof value === "string" || value instanceof Error) return String(value);
    try {
      return stringify(value) ?? String(value);
    } catch {
      return String(value);
    }
  }

  function toolsAt(path: string): unknown {
    return new Proxy(() => {}, {
      get(_target, name) {
        if (typeof name === "symbol" || name === "then" || name === "toJSON") return undefined;
        return toolsAt(path === "" ? name : `${path}.${name}`);
      },
      apply(_target, _this, [args]: unknown[]) {
        const json = stringify(args ?? {});
        tell("call", calls, path, json);
        // The error is made now, so that it holds the line of the call.
        return new Promise((resolve, reject) => waiting.set(calls++, { resolve, reject, error: new Error() }));
      },
      ownKeys() {
        throw new TypeError('tools cannot be listed. Use tools.search({ query: "..." }).');
      },
    });
  }

  /** The sfc32 generator. */
  function next(): number {
    const value = (a + b + d) | 0;
    [a, b, c, d] = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + value) | 0, (d + 1) | 0];
    return value >>> 0;
  }

  function fail(error: unknown): void {
    const isError = error instanceof Error;
    tell("failed", isError ? String(error) : `Uncaught ${textOf(error)}`, isError ? String(error.stack) : "");
  }

  function finish(value: unknown): void {
    send("returned", stringify(value) ?? "null");
  }

  const levels = ["log", "info", "warn", "error", "debug"].map((level) => [
    level,
    (...values: unknown[]) => void tell("log", `[${level}] ${values.map(textOf).join(" ")}`),
  ]);
  Math.random = () => (next() * 2 ** 21 + (next() >>> 11)) / 2 ** 53;
  Object.assign(globalThis, {
    tools: toolsAt(""),
    console: Object.fromEntries(levels),
    emit: (value: unknown) => void tell("emit", value),
    atob: (text: unknown) => parse(tell("atob", String(text))!) as string,
    btoa: (text: unknown) => parse(tell("btoa", String(text))!) as string,
    fetch() {
      throw new Error("fetch is not available: a script reaches the outside through tools only.");
    },
  });

  return {
    start(body, seed) {
      [a, b, c, d] = parse(seed) as [number, number, number, number];
      body().then(finish).catch(fail);
    },
    answer(call, isThrown, text) {
      const { resolve, reject, error } = waiting.get(call)!;
      waiting.delete(call);
      if (isThrown) reject(Object.assign(error, { message: text }));
      else resolve(parse(text));
    },
  };
}
