// Logging in and out, for any front end: a terminal, a chat or a web page.
import { computeScopeUnion } from "@modelcontextprotocol/client";
import type { OAuthSettings } from "../../config/oauth.ts";
import { explain, TalariaError } from "../../runtime/errors.ts";
import { startBrowserFlow } from "./browser-flow.ts";
import { startDeviceFlow } from "./device-flow.ts";
import { discover } from "./discover.ts";
import { postAsClient, type Grant } from "./endpoint.ts";
import { logInAsClient } from "./renew.ts";
import { clientToSave, configuredClient, loginFailed, type OAuthTarget, type Tokens } from "./target.ts";

/** What to show the person. */
export interface Prompt {
  /** The link to open. It is absent with client credentials, where the login is already done. */
  url?: string;
  /** In the device flow, the code to enter there. */
  userCode?: string;
  /** Takes the address that the browser ended on. A wrong one throws `wrong_redirect`, and the login goes on waiting. */
  finish(redirect: string): Promise<void>;
}

export interface PendingLogin extends Prompt {
  /** Resolves once the tokens are saved, whichever way the answer came. Rejects on refusal, timeout or `cancel`. */
  done: Promise<void>;
  cancel(): void;
}

/** How a flow ends its login. */
export interface Attempt {
  signal: AbortSignal;
  done: Promise<void>;
  /** Like `done`, but it never rejects. */
  ended: Promise<void>;
  save: (grant: Grant, tokens: Tokens) => Promise<void>;
  fail: (error: unknown) => void;
}

/** Starts a login. Any saved one goes on working until this one succeeds. */
export async function beginLogin(
  target: OAuthTarget,
  flow: OAuthSettings["flow"] = target.settings.flow,
): Promise<PendingLogin> {
  const saved = await target.store.withLock(() => target.store.read());
  if (flow === "client_credentials") {
    await target.store.withLock(() => logInAsClient(target, saved));
    return { done: Promise.resolve(), finish: () => Promise.resolve(), cancel() {} };
  }

  const found = await discover(target, saved);
  const offline =
    found.scope && found.server.scopes_supported?.includes("offline_access") ? "offline_access" : undefined;
  const start = flow === "device" ? startDeviceFlow : startBrowserFlow;
  const attempt = startAttempt(target);
  try {
    const prompt = await start(target, { ...found, scope: computeScopeUnion(found.scope, offline) }, attempt);
    return { ...prompt, done: attempt.done, cancel: () => attempt.fail(loginFailed(target, "it was cancelled.")) };
  } catch (error) {
    attempt.fail(error);
    throw error instanceof TalariaError ? error : loginFailed(target, explain(error));
  }
}

function startAttempt(target: OAuthTarget): Attempt {
  const { store, settings } = target;
  const { promise: done, resolve, reject: fail } = Promise.withResolvers<void>();
  const ending = new AbortController();
  const timer = setTimeout(
    () =>
      fail(loginFailed(target, `nobody answered within ${settings.timeout} s.`, "Try again, or raise oauth.timeout.")),
    Math.min(settings.timeout, 86_400) * 1000,
  );
  const ended = done.catch((error: unknown) => ending.abort(error)).finally(() => clearTimeout(timer));

  async function save({ client, server }: Grant, tokens: Tokens): Promise<void> {
    ending.signal.throwIfAborted();
    await store.withLock(() => store.write({ tokens, client: clientToSave(target, client), server }));
    resolve();
  }
  return { signal: ending.signal, done, ended, save, fail };
}

/** Forgets a login, and has its server revoke it where that is offered. Returns whether there was one. */
export async function logOut(target: OAuthTarget): Promise<boolean> {
  const { store, runtime } = target;
  const {
    tokens,
    server,
    client: savedClient,
  } = await store.withLock(async () => {
    const saved = await store.read();
    await store.write({});
    return saved;
  });
  const client = savedClient?.client_id === target.settings.client_id ? configuredClient(target) : savedClient;
  if (tokens && client && server?.revocation_endpoint) {
    const token = tokens.refresh_token ?? tokens.access_token;
    await postAsClient(target, { server, client }, server.revocation_endpoint, { token }).catch((error: Error) => {
      runtime.log.warn(
        { server: target.name, cause: error.message },
        "The login is forgotten here, but was not revoked.",
      );
    });
  }
  return tokens !== undefined;
}
