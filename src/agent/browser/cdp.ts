// Chrome's DevTools protocol: commands and events over one WebSocket, in a session for each page or frame.
import { EventEmitter } from "node:events";
import type { ProtocolMapping } from "devtools-protocol/types/protocol-mapping.js";
import type { WebSocket } from "ws";
import { TalariaError } from "../../runtime/errors.ts";
import { isObject, parseJson } from "../../runtime/json.ts";

type Commands = ProtocolMapping.Commands;

interface Message {
  id?: number;
  sessionId?: string;
  method?: string;
  params?: { sessionId: string };
  result?: unknown;
  error?: { message: string };
}

interface Wire {
  socket: WebSocket;
  sessions: Map<string | undefined, Session>;
  lastId: number;
}

/** For a command whose page may be gone, when nothing depends on its answer. */
export function ignore(): undefined {}

export class Session extends EventEmitter<ProtocolMapping.Events & { closed: [] }> {
  readonly id: string | undefined;
  isClosed = false;
  readonly #wire: Wire;
  readonly #pending = new Map<number, PromiseWithResolvers<unknown>>();
  readonly #children = new Set<Session>();

  /** The session of the browser itself. */
  static over(socket: WebSocket): Session {
    const wire: Wire = { socket, sessions: new Map(), lastId: 0 };
    const root = new Session(wire, undefined);
    socket.on("message", (data: Buffer) => {
      const message = parseJson(data.toString()) as Message;
      const session = isObject(message) && wire.sessions.get(message.sessionId as string | undefined);
      if (session) session.#receive(message);
    });
    socket.on("error", ignore).on("close", () => root.#close());
    return root;
  }

  private constructor(wire: Wire, id: string | undefined) {
    super();
    this.id = id;
    this.#wire = wire;
    wire.sessions.set(id, this);
  }

  /** The session of a target that was attached through this one. */
  child(id: string): Session {
    const child = this.#wire.sessions.get(id) ?? new Session(this.#wire, id);
    this.#children.add(child);
    return child;
  }

  /** Throws `browser_refused` with Chrome's own words, or `page_closed`. */
  async send<Method extends keyof Commands>(
    method: Method,
    ...[params]: Commands[Method]["paramsType"]
  ): Promise<Commands[Method]["returnType"]> {
    if (this.isClosed) throw closed();
    const id = ++this.#wire.lastId;
    const answer = Promise.withResolvers<unknown>();
    this.#pending.set(id, answer);
    this.#wire.socket.send(JSON.stringify({ id, sessionId: this.id, method, params }));
    return (await answer.promise) as Commands[Method]["returnType"];
  }

  #receive({ id, method, params, result, error }: Message): void {
    if (id !== undefined) {
      const answer = this.#pending.get(id);
      this.#pending.delete(id);
      if (error) answer?.reject(new TalariaError("browser_refused", `The browser refused: ${error.message}.`));
      else answer?.resolve(result);
    } else if (method === "Target.detachedFromTarget" && params) {
      const child = this.child(params.sessionId);
      this.#children.delete(child);
      child.#close();
    } else if (method) (this as EventEmitter).emit(method, params);
  }

  #close(): void {
    this.isClosed = true;
    this.#wire.sessions.delete(this.id);
    for (const child of this.#children) child.#close();
    for (const answer of this.#pending.values()) answer.reject(closed());
    this.emit("closed");
  }
}

function closed(): TalariaError {
  return new TalariaError("page_closed", "The page was closed.", { hint: "Open one with browser_navigate." });
}
