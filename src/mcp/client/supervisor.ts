// Keeps one server connected: opens a session when one is needed, checks on it, recycles it and tries again for ever.
import type { ServerNotification } from "@modelcontextprotocol/client";
import { codeOf, TalariaError } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { backoff, timerMs, unlessAborted } from "../../runtime/time.ts";
import { RpcError } from "../rpc-error.ts";
import { notConnected, openSession } from "./handshake.ts";
import { isRateLimit } from "./http-problems.ts";
import type { Authorization } from "./http.ts";
import type { Server, Session } from "./session.ts";
import { unavailable } from "./transport.ts";

export type ConnectionState = "connecting" | "ready" | "idle" | "failed" | "login_needed";

/** A session that lasted this long was a success, and the backoff starts anew. */
const STABLE_MS = 30_000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60_000;

export interface Duties {
  authorization: Authorization | undefined;
  /** Readies a new session. */
  prepare(session: Session): void;
  /** Reads the server's lists, which also shows that it is alive. */
  list(session: Session): Promise<void>;
  notification(notification: ServerNotification): void;
  ambiguity(): void;
  stateChanged(): void;
}

export class Supervisor {
  state: ConnectionState = "idle";
  problem: TalariaError | undefined;
  readonly #server: Server;
  readonly #runtime: Runtime;
  readonly #duties: Duties;
  readonly #closed = new AbortController();
  /** Sessions that are finishing their calls, or closing. */
  readonly #leaving = new Set<Session>();
  readonly #timers: Partial<Record<"retry" | "stable" | "keepAlive" | "idle" | "lifetime", NodeJS.Timeout>> = {};
  #session: Session | undefined;
  #opening: Promise<Session> | undefined;
  #checking: Promise<void> | undefined;
  #isCheckDue = false;
  #isWornOut = false;
  #failures = 0;
  /** Sessions lost in a row. A server that keeps dying is not called ready until one of them proves itself. */
  #losses = 0;
  #inUse = 0;

  constructor(server: Server, runtime: Runtime, duties: Duties) {
    this.#server = server;
    this.#runtime = runtime;
    this.#duties = duties;
  }

  /** Runs `work` on a live session. It is repeated only if the server refused it for having forgotten the session. */
  async use<T>(signal: AbortSignal, work: (session: Session) => Promise<T>, mayRepeat = true): Promise<T> {
    let session: Session | undefined;
    this.#inUse++;
    try {
      session = this.#session ?? (await unlessAborted(signal, this.#connect()));
      const result = await work(session);
      if (session === this.#session) this.#proven();
      return result;
    } catch (error) {
      if (!session || signal.aborted) throw error;
      this.#react(session, error);
      if (codeOf(error) !== "session_expired") throw error;
      if (mayRepeat) return await this.use(signal, work, false);
      throw notConnected(this.#server.name, error);
    } finally {
      if (--this.#inUse === 0) this.#rest();
    }
  }

  /** Connects if need be, and reads the lists now. Throws the diagnosis. */
  async refresh(): Promise<void> {
    if (!this.#session) return void (await this.#connect());
    await this.use(this.#closed.signal, (session) => this.#duties.list(session));
  }

  /** As `refresh`, in the background. A failure shows in the state. */
  start(): void {
    if (this.#session) this.check();
    else this.#connect().catch(() => {});
  }

  /** Tries again now if something is wrong. An attempt under way began too early to count. */
  retry(): void {
    const again = (): void => void (this.problem && this.start());
    void Promise.resolve(this.#opening).then(again, again);
  }

  /** Reads the lists soon, and once more if asked meanwhile. `isSuspect` says that a call has just timed out. */
  check(isSuspect = false): void {
    const session = this.#session;
    this.#isCheckDue = this.#checking !== undefined;
    if (!session || this.#checking) return;
    this.#checking = this.#duties
      .list(session)
      .then(
        () => void (session === this.#session && this.#losses < 2 && this.#enter("ready")),
        (error: unknown) => this.#judgeCheck(session, error, isSuspect),
      )
      .finally(() => {
        this.#checking = undefined;
        if (this.#isCheckDue) this.check();
      });
  }

  async close(finishCalls: boolean): Promise<void> {
    this.#closed.abort(unavailable(`The connection to the server ${this.#server.name} was closed.`));
    clearTimeout(this.#timers.retry);
    await this.#opening?.catch(() => {});
    this.#release();
    await Promise.all([...this.#leaving].map((session) => (finishCalls ? session.retire() : session.close())));
  }

  #connect(): Promise<Session> {
    return (this.#opening ??= this.#open().finally(() => (this.#opening = undefined)));
  }

  async #open(): Promise<Session> {
    const { signal } = this.#closed;
    signal.throwIfAborted();
    clearTimeout(this.#timers.retry);
    if (!this.problem) this.#enter("connecting");
    let session: Session | undefined;
    let isStale = false;
    const events = {
      ambiguity: () => this.#duties.ambiguity(),
      lost: (problem: TalariaError) => session && this.#lose(session, problem),
      notification: (notification: ServerNotification) => {
        if (notification.method !== "notifications/tools/list_changed") return this.#duties.notification(notification);
        isStale = true;
        this.check();
      },
    };
    try {
      // The last child must be gone first: it may hold a lock or a port.
      if (!this.#server.settings.url) await Promise.all([...this.#leaving].map((old) => old.retire()));
      signal.throwIfAborted();
      const { authorization } = this.#duties;
      session = await openSession(this.#server, { runtime: this.#runtime, authorization, events, signal });
      this.#duties.prepare(session);
      isStale = false;
      await unlessAborted(signal, this.#duties.list(session));
    } catch (error) {
      await session?.close();
      signal.throwIfAborted();
      throw this.#fail(error);
    }
    this.#adopt(session);
    if (isStale) this.check();
    return session;
  }

  #adopt(session: Session): void {
    const { url, lifecycle, keepalive_interval: interval, ...own } = this.#server.settings;
    const idle = own.idle_timeout_seconds ?? lifecycle.idle_timeout_seconds;
    const lifetime = own.max_lifetime_seconds ?? lifecycle.max_lifetime_seconds;
    this.#session = session;
    this.#isWornOut = false;
    if (this.#failures > 0) this.#timers.stable = setTimeout(() => this.#proven(), STABLE_MS).unref();
    if (interval) this.#timers.keepAlive = setInterval(() => this.check(), timerMs(interval)).unref();
    if (idle && !url) this.#timers.idle = setTimeout(() => this.#inUse === 0 && this.#recycle(), timerMs(idle)).unref();
    if (lifetime && !url) {
      this.#timers.lifetime = setTimeout(() => {
        this.#isWornOut = true;
        if (this.#inUse === 0) this.#recycle();
      }, timerMs(lifetime)).unref();
    }
    if (this.#losses < 2) this.#enter("ready");
  }

  #proven(): void {
    clearTimeout(this.#timers.stable);
    this.#failures = this.#losses = 0;
    this.#enter("ready");
  }

  /** The last call under way has ended. */
  #rest(): void {
    if (this.#session && this.#isWornOut) this.#recycle();
    else this.#timers.idle?.refresh();
  }

  #recycle(): void {
    this.#failures = this.#losses = 0;
    this.#release();
    this.#enter("idle");
  }

  /** What a failed call tells about the server. */
  #react(session: Session, error: unknown): void {
    if (session !== this.#session || error instanceof RpcError || !(error instanceof TalariaError)) return;
    if (error.code === "session_expired") this.#release();
    // The session stays, for when the login is back.
    else if (error.code === "login_required") this.#fail(error);
    else if (error.code !== "scope_required" && !isRateLimit(error)) this.check(error.code === "timeout");
  }

  /** A server that is merely busy or limiting us keeps its session, and a child that still answers keeps its state. */
  #judgeCheck(session: Session, error: unknown, isSuspect: boolean): void {
    const isBusy = codeOf(error) === "timeout" && this.#inUse > 0 && !isSuspect;
    const childAnswers = error instanceof RpcError && !this.#server.settings.url;
    if (!isBusy && !childAnswers && !isRateLimit(error)) return this.#lose(session, error);
    this.#runtime.log.warn({ server: this.#server.name, error }, "An MCP server's tools could not be listed again.");
  }

  /** A single loss is mended at once, and counts as a failure only if that does not work. */
  #lose(session: Session, error: unknown): void {
    if (session !== this.#session) return;
    if (codeOf(error) !== "login_required") this.#losses++;
    this.#release();
    if (this.#failures > 0 || codeOf(error) === "login_required") return void this.#fail(error);
    this.#failures++;
    this.#runtime.log.info({ server: this.#server.name, error }, "An MCP server was lost. Connecting again.");
    this.start();
  }

  #fail(error: unknown): TalariaError {
    const { code, message, hint } = notConnected(this.#server.name, error);
    const { secrets } = this.#runtime;
    clearTimeout(this.#timers.stable);
    const problem = new TalariaError(code, secrets.mask(message), { hint: hint && secrets.mask(hint), cause: error });
    if (code !== "login_required") {
      const wait = backoff(++this.#failures, FIRST_RETRY_MS, LONGEST_RETRY_MS);
      this.#timers.retry = setTimeout(() => this.start(), wait).unref();
    }
    this.#enter(code === "login_required" ? "login_needed" : "failed", problem);
    return problem;
  }

  #release(): void {
    const session = this.#session;
    this.#session = undefined;
    for (const name of ["stable", "keepAlive", "idle", "lifetime"] as const) {
      clearTimeout(this.#timers[name]);
      this.#timers[name] = undefined;
    }
    if (!session) return;
    this.#leaving.add(session);
    void session.retire().finally(() => this.#leaving.delete(session));
  }

  #enter(state: ConnectionState, problem?: TalariaError): void {
    this.problem = problem;
    if (state === this.state || this.#closed.signal.aborted) return;
    this.state = state;
    this.#duties.stateChanged();
  }
}
