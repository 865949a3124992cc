// An OAuth login as a person at a terminal goes through it.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { OAuthSettings } from "../config/oauth.ts";
import { beginLogin, logOut } from "../mcp/oauth/login.ts";
import type { OAuthTarget } from "../mcp/oauth/target.ts";
import { codeOf, explain } from "../runtime/errors.ts";
import type { Env } from "../runtime/runtime.ts";
import { say } from "./output.ts";

export interface LoginOptions {
  flow?: OAuthSettings["flow"];
  browser?: boolean;
}

export async function logInAtTerminal(
  target: OAuthTarget,
  { flow, browser }: LoginOptions,
  signal?: AbortSignal,
): Promise<void> {
  const login = await beginLogin(target, flow);
  if (signal?.aborted) login.cancel();
  signal?.addEventListener("abort", () => login.cancel());
  if (login.url) {
    say(`To log in to ${target.name}, open this link:\n\n  ${login.url}\n`);
    say(
      login.userCode
        ? `The code to enter or confirm there is ${login.userCode}`
        : "If the browser ends on a page that does not load, paste that page's address here and press Enter.",
    );
    if (browser) openBrowser(login.url, target.runtime.env);
  }
  const pasted = createInterface({ input: process.stdin }).on("line", (line) => {
    if (line.trim() === "") return;
    // Any other failure ends the login, and comes through `done`.
    login.finish(line).catch((error: unknown) => codeOf(error) === "wrong_redirect" && say(explain(error)));
  });
  try {
    await login.done;
  } finally {
    pasted.close();
    process.stdin.destroy();
  }
  say(`Logged in to ${target.name}.`);
}

export async function logOutAtTerminal(target: OAuthTarget): Promise<void> {
  say((await logOut(target)) ? `Logged out of ${target.name}.` : `There was no login for ${target.name}.`);
}

/** The link is already printed, so a machine without a browser needs no word about it. */
function openBrowser(url: string, env: Env): void {
  const desktop = env.DISPLAY || env.WAYLAND_DISPLAY ? "xdg-open" : undefined;
  const opener = env.BROWSER ?? (process.platform === "darwin" ? "open" : desktop);
  if (!opener) return;
  spawn(opener, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
