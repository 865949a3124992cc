import type { JSONRPCMessage } from "@modelcontextprotocol/server";
import type { Service } from "../service.ts";
import type { Leased } from "./leases.ts";
import type { Publisher } from "./messages.ts";
import type { Reply } from "./reply.ts";
import { Session } from "./session.ts";

/** A session, and the GET stream on which its client hears of changes. */
export class HttpSession implements Leased {
  readonly session: Session;
  #stream: Reply | undefined;
  /** Changes that came while no stream was open, each once. */
  readonly #missed = new Map<string, JSONRPCMessage>();

  constructor(publisher: Publisher, service: Service) {
    this.session = new Session(publisher, service, (message) => {
      if (this.#isListening()) this.#stream?.send?.(message);
      else this.#missed.set(changeIn(message), message);
    });
  }

  /** The new stream replaces any other, which may be dead without our knowing. */
  listen(stream: Reply): void {
    this.#stream?.end();
    this.#stream = stream;
    stream.open();
    for (const message of this.#missed.values()) stream.send?.(message);
    this.#missed.clear();
  }

  isBusy(): boolean {
    return this.#isListening() || this.session.isBusy();
  }

  close(): void {
    this.#stream?.end();
    this.session.close();
  }

  #isListening(): boolean {
    return this.#stream?.signal.aborted === false;
  }
}

function changeIn(message: JSONRPCMessage): string {
  return "method" in message ? JSON.stringify([message.method, message.params?.uri]) : "";
}
