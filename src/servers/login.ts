// A token that a name and a password buy.
import { codeOf } from "../runtime/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";

/** Repeating a wrong password can lock the account, so a refusal stands for this long. */
const REFUSAL_MS = 10 * 60_000;

/** Runs work with a token, which calls share. When the service answers `login_required`, it logs in again, once. */
export function withLogin(
  { secrets, now }: Runtime,
  logIn: (signal: AbortSignal) => Promise<string>,
): <T>(work: (token: string) => Promise<T>) => Promise<T> {
  let current: { token: Promise<string>; until: number } | undefined;

  function session(): { token: Promise<string>; until: number } {
    if (current && now() < current.until) return current;
    // No one caller's signal may end a login that others wait for.
    const opened = { token: logIn(new AbortController().signal), until: Infinity };
    opened.token.then(
      (token) => secrets.add(token),
      (error: unknown) => (opened.until = codeOf(error) === "login_required" ? now() + REFUSAL_MS : 0),
    );
    return (current = opened);
  }

  return async (work) => {
    const used = session();
    const token = await used.token;
    try {
      return await work(token);
    } catch (error) {
      if (codeOf(error) !== "login_required") throw error;
      used.until = 0;
      return await work(await session().token);
    }
  };
}
