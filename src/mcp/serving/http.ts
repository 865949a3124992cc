// Streamable HTTP, for clients of both eras on one URL.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { JSONRPCRequest } from "@modelcontextprotocol/server";
import { readBody } from "../../http/body.ts";
import { codeOf } from "../../runtime/errors.ts";
import { InFlight } from "../../runtime/in-flight.ts";
import { within } from "../../runtime/time.ts";
import { checkHeaders, type Routed } from "../request-headers.ts";
import { STATELESS, WITH_INITIALIZE } from "../revisions.ts";
import { RPC, RpcError } from "../rpc-error.ts";
import type { Service } from "../service.ts";
import { idOf, MAX_MESSAGE_BYTES, messagesOf, parseBody, tooLarge } from "./body.ts";
import { HttpSession } from "./http-session.ts";
import { Leases, type LeaseLimits } from "./leases.ts";
import { failure, isRequest, revisionOf, type Publisher } from "./messages.ts";
import { Reply } from "./reply.ts";
import { checkEnvelope, Stateless, type Access } from "./stateless.ts";

const SESSIONS: LeaseLimits = { idleMs: 30 * 60_000, perCaller: 1000 };
const DRAIN_MS = 2000;
/** The errors that 2026-07-28 also states in the HTTP status. */
const STATUS_OF: Record<number, number> = {
  [RPC.methodNotFound]: 404,
  [RPC.missingCapability]: 400,
};

/** A request that the transport turns away. Any other `RpcError` that it throws is a 400. */
class Refusal extends RpcError {
  readonly status: number;

  constructor(status: number, message: string) {
    super(RPC.refused, message);
    this.status = status;
  }
}

export class HttpServing {
  readonly #publisher: Publisher;
  readonly #stateless: Stateless;
  readonly #sessions: Leases<HttpSession>;
  readonly #open = new InFlight<ServerResponse, { caller: string; response: ServerResponse; handled: Promise<void> }>();

  constructor(publisher: Publisher, sessions = SESSIONS) {
    this.#publisher = publisher;
    this.#stateless = new Stateless(publisher);
    this.#sessions = new Leases(sessions);
  }

  /** Answers one request, whose credentials the caller of this method has checked. Never rejects. */
  async handle(request: IncomingMessage, response: ServerResponse, access: Access): Promise<void> {
    // A client that has already left would never be heard leaving.
    if (request.socket.destroyed) return;
    const handled = this.#handle(request, response, access);
    this.#open.add(response, { caller: access.caller, response, handled });
    await handled;
    this.#open.delete(response);
  }

  /** Those who have a request, a session or a held call. */
  callers(): Set<string> {
    const requesting = this.#open.values().map(({ caller }) => caller);
    return new Set([...requesting, ...this.#sessions.callers(), ...this.#stateless.rounds.held.callers()]);
  }

  /** Ends all that a caller has open. */
  dismiss(caller: string): void {
    for (const open of this.#open.values()) if (open.caller === caller) open.response.destroy();
    this.#sessions.dismiss(caller);
    this.#stateless.rounds.held.dismiss(caller);
  }

  /** Ends the streams, and cancels the calls that do not finish within a moment. */
  async close(): Promise<void> {
    this.#stateless.close();
    await within(DRAIN_MS, Promise.all(this.#open.values().map(({ handled }) => handled)));
    this.#sessions.close();
  }

  async #handle(request: IncomingMessage, response: ServerResponse, access: Access): Promise<void> {
    const reply = new Reply(request, response);
    let body: unknown;
    try {
      if (request.method === "POST") {
        body = await readJson(request);
        await this.#post(request, response, access, body, reply);
      } else {
        this.#manageSession(request, response, access, reply);
      }
    } catch (error) {
      const status = error instanceof Refusal ? error.status : error instanceof RpcError ? 400 : 500;
      if (!reply.signal.aborted) reply.finish(failure(this.#publisher, idOf(body), error), status);
    }
  }

  async #post(
    request: IncomingMessage,
    response: ServerResponse,
    access: Access,
    body: unknown,
    reply: Reply,
  ): Promise<void> {
    const messages = messagesOf(body);
    const single = Array.isArray(body) ? undefined : messages.find(isRequest);
    const namesStateless = header(request, "mcp-protocol-version") === STATELESS;
    if (single && (namesStateless || revisionOf(single) !== undefined)) {
      checkHeaders(request.headers, routed(single, access.service));
      checkEnvelope(single);
      const answer = await this.#stateless.answer(access, single, reply);
      return answer ? reply.finish(answer, "error" in answer ? STATUS_OF[answer.error.code] : 200) : reply.end();
    }
    if (namesStateless) return reply.end(Array.isArray(body) ? 400 : 202);
    if (single?.method === "initialize") return await this.#initialize(response, access, single, reply);

    const { session } = this.#sessionOf(request, access);
    const received = await Promise.all(messages.map((message) => session.receive(message, reply)));
    const answers = received.filter((answer) => answer !== undefined);
    if (answers.length > 0) return reply.finish(Array.isArray(body) ? answers : answers[0]);
    // A cancelled request ends as an empty stream: 202 is for messages that expect no answer.
    if (reply.send && messages.some(isRequest)) reply.open();
    reply.end();
  }

  async #initialize(response: ServerResponse, access: Access, request: JSONRPCRequest, reply: Reply): Promise<void> {
    const opened = new HttpSession(this.#publisher, access.service);
    const answer = await opened.session.receive(request, reply);
    if (answer && "result" in answer) response.setHeader("mcp-session-id", this.#sessions.add(access.caller, opened));
    reply.finish(answer);
  }

  #manageSession(request: IncomingMessage, response: ServerResponse, access: Access, reply: Reply): void {
    const id = header(request, "mcp-session-id");
    if (id !== undefined && request.method === "DELETE") {
      this.#sessionOf(request, access).close();
      this.#sessions.take(access.caller, id);
      reply.end(200);
    } else if (id !== undefined && request.method === "GET") {
      const session = this.#sessionOf(request, access);
      if (!reply.send) throw new Refusal(406, "To listen, a client must accept text/event-stream.");
      session.listen(reply);
    } else {
      response.setHeader("allow", id === undefined ? "POST" : "GET, POST, DELETE");
      throw new Refusal(405, "This is an MCP endpoint for Streamable HTTP. Send it requests with POST.");
    }
  }

  /** Another caller's session is as unknown as an expired one. */
  #sessionOf(request: IncomingMessage, { caller }: Access): HttpSession {
    const id = header(request, "mcp-session-id");
    if (id === undefined) throw new Refusal(400, "Send initialize first, then its Mcp-Session-Id with each request.");
    const session = this.#sessions.use(caller, id);
    if (!session) throw new Refusal(404, "This session is unknown or has expired. Send initialize again.");
    const revision = header(request, "mcp-protocol-version");
    if (revision !== undefined && !WITH_INITIALIZE.includes(revision)) {
      throw new Refusal(400, `MCP-Protocol-Version must be one of ${WITH_INITIALIZE.join(", ")}.`);
    }
    return session;
  }
}

function routed(request: JSONRPCRequest, service: Service): Routed {
  const { method } = request;
  const params = request.params ?? {};
  const tool = method === "tools/call" ? service.tools().find(({ name }) => name === params.name) : undefined;
  return { revision: revisionOf(request), method, params, tool };
}

function header(request: IncomingMessage, name: string): string | undefined {
  return request.headers[name] as string | undefined;
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  if (!/^application\/json *(;|$)/i.test(request.headers["content-type"] ?? "")) {
    throw new Refusal(415, "Content-Type must be application/json.");
  }
  const bytes = await readBody(request, MAX_MESSAGE_BYTES).catch((error: unknown) => {
    throw codeOf(error) === "too_large"
      ? new Refusal(413, tooLarge().message)
      : new Refusal(400, "The request was cut off.");
  });
  return parseBody(bytes);
}
