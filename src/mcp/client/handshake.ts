// Finds the transport and the revision that a server speaks.
import { codeOf, explain, TalariaError } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { timerMs } from "../../runtime/time.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import { HttpError } from "./http-problems.ts";
import { Endpoint, type Authorization } from "./http.ts";
import type { PeerEvents } from "./peer.ts";
import { Session, type Server } from "./session.ts";
import { SseTransport } from "./sse.ts";
import { StdioTransport } from "./stdio.ts";
import { StreamableHttpTransport } from "./streamable-http.ts";
import { unavailable, type Transport } from "./transport.ts";

export interface Opening {
  runtime: Runtime;
  authorization: Authorization | undefined;
  events: PeerEvents;
  signal: AbortSignal;
}

/** Throws `unavailable` or `login_required`, and then leaves nothing running. */
export async function openSession(server: Server, opening: Opening): Promise<Session> {
  const { name, settings } = server;
  if (!settings.enabled) throw unavailable(`The server ${name} is disabled.`, "Set its enabled to true.");
  if (!settings.url) {
    if (!settings.command) throw unavailable(`The server ${name} has neither a command nor a url.`, "Give it one.");
    return await connect(server, new StdioTransport(name, settings, opening.runtime), opening);
  }
  const endpoint = new Endpoint(name, settings, opening.authorization);
  if (settings.transport === "sse") return await connect(server, new SseTransport(endpoint), opening);
  try {
    return await connect(server, new StreamableHttpTransport(endpoint), opening);
  } catch (error) {
    const { cause } = error as Error;
    if (settings.transport || !(cause instanceof HttpError && [400, 404, 405].includes(cause.status))) throw error;
    // This is how a server of the older transport refuses a POST. If it is none, the first diagnosis stands.
    return await connect(server, new SseTransport(endpoint), opening).catch((second: unknown) => {
      throw codeOf(second) === "login_required" ? second : error;
    });
  }
}

/** Any failure on the way to a usable server, as one after which no call has run. */
export function notConnected(server: string, error: unknown): TalariaError {
  if (error instanceof RpcError) {
    return unavailable(
      `The server ${server} refused to connect: ${error.message}`,
      "Check its log, and its protocol setting.",
      error,
    );
  }
  if (!(error instanceof TalariaError))
    return unavailable(`Cannot use the server ${server}: ${explain(error)}.`, undefined, error);
  const code = ["login_required", "scope_required"].includes(error.code) ? "login_required" : "unavailable";
  return new TalariaError(code, error.message, { hint: error.hint, cause: error });
}

async function connect(server: Server, transport: Transport, opening: Opening): Promise<Session> {
  const { name, settings } = server;
  const session = new Session(server, transport, opening.events);
  // Tied to `opening.signal` only until the handshake ends, as a stream that is opened here outlasts it.
  const handshake = new AbortController();
  const giveUp = (): void => handshake.abort();
  const timer = setTimeout(giveUp, timerMs(settings.connect_timeout));
  opening.signal.addEventListener("abort", giveUp);
  try {
    opening.signal.throwIfAborted();
    await session.open(handshake.signal);
    await agree(session, settings, handshake.signal);
    return session;
  } catch (error) {
    const problem = handshake.signal.aborted ? noAnswer(server, transport) : notConnected(name, error);
    await session.close();
    throw problem;
  } finally {
    clearTimeout(timer);
    opening.signal.removeEventListener("abort", giveUp);
  }
}

function noAnswer({ name, settings }: Server, transport: Transport): TalariaError {
  const check = settings.url ? "its url leads to" : "its command and args start";
  return unavailable(
    `The server ${name} did not answer within ${settings.connect_timeout} s.`,
    `Check that ${check} an MCP server, or raise its connect_timeout.${transport.lastOutput?.() ?? ""}`,
  );
}

/**
 * Over Streamable HTTP the stateless revision is tried first: many servers that speak both can ask questions and report
 * changes only in that one. Elsewhere `initialize` is, as some older children exit on any other first message.
 */
async function agree(session: Session, settings: Server["settings"], signal: AbortSignal): Promise<void> {
  const { protocol, connect_timeout: seconds } = settings;
  if (protocol === "legacy") return await session.initialize(signal);
  let mayBeStateless = true;
  if (protocol === "stateless" || session.transport.hasStreams) {
    // An older server may leave this unanswered, but a slow one must not be taken for old: each way gets half the time.
    const patience = AbortSignal.timeout(Math.ceil(timerMs(seconds) / 2));
    try {
      return await session.discover(AbortSignal.any([signal, patience]));
    } catch (error) {
      if (!patience.aborted && !mayMeanOtherRevision(error)) throw error;
      mayBeStateless = patience.aborted;
    }
  }
  try {
    await session.initialize(signal);
  } catch (error) {
    const isRefusal = error instanceof RpcError || (error instanceof HttpError && error.status === 400);
    if (!isRefusal || !mayBeStateless) throw error;
    await session.discover(signal).catch((second: unknown) => {
      throw error instanceof RpcError && error.number === RPC.unsupportedVersion ? second : error;
    });
  }
}

function mayMeanOtherRevision(error: unknown): boolean {
  if (error instanceof HttpError) return error.status !== 401;
  return error instanceof RpcError || codeOf(error) === "outcome_unknown";
}
