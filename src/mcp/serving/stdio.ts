// One message a line on stdin and stdout, for a client of either era.
import { once } from "node:events";
import type { JSONRPCMessage, JSONRPCResponse } from "@modelcontextprotocol/server";
import { within } from "../../runtime/time.ts";
import { readLines } from "../lines.ts";
import type { Service } from "../service.ts";
import { idOf, MAX_MESSAGE_BYTES, messagesOf, parseBody, tooLarge } from "./body.ts";
import { failure, isRequest, revisionOf, type Publisher } from "./messages.ts";
import { Session } from "./session.ts";
import { checkEnvelope, Stateless } from "./stateless.ts";

/** How long the requests that were sent before the input ended get to finish. */
const DRAIN_MS = 5000;

/** Serves until the input ends or `stopped` resolves. */
export async function serveStdio(publisher: Publisher, service: Service, stopped: Promise<void>): Promise<void> {
  const send = (message: unknown): void => void process.stdout.write(`${JSON.stringify(message)}\n`);
  const session = new Session(publisher, service, send);
  const stateless = new Stateless(publisher);
  const inputEnded = new AbortController();
  const open = new Set<Promise<void>>();

  async function answer(message: JSONRPCMessage): Promise<JSONRPCResponse | undefined> {
    if (!isRequest(message) || revisionOf(message) === undefined) {
      return await session.receive(message, { signal: inputEnded.signal, send });
    }
    checkEnvelope(message);
    const access = { caller: "stdio", service };
    return await session.cancellable(message.id, ({ signal }) => stateless.answer(access, message, { signal, send }));
  }

  async function receive(line: Buffer | undefined): Promise<void> {
    let body: unknown;
    try {
      if (!line) throw tooLarge();
      body = parseBody(line);
      const answers = (await Promise.all(messagesOf(body).map(answer))).filter((one) => one !== undefined);
      if (answers.length > 0) send(Array.isArray(body) ? answers : answers[0]);
    } catch (error) {
      send(failure(publisher, idOf(body), error));
    }
  }

  readLines(process.stdin, MAX_MESSAGE_BYTES, (line) => {
    if (line && line.length < 3 && line.toString().trim() === "") return;
    const received = receive(line).finally(() => open.delete(received));
    open.add(received);
  });
  await Promise.race([once(process.stdin, "end"), stopped]);
  process.stdin.destroy();
  inputEnded.abort();
  stateless.close();
  await within(DRAIN_MS, Promise.race([Promise.all(open), stopped]));
  session.close();
}
