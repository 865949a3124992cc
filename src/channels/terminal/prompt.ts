// The conversation at a terminal: a prompt with history, where Ctrl-C stops the turn and Ctrl-D leaves.
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { styleText } from "node:util";
import type { DisplaySettings } from "../../config/display.ts";
import type { Delivery } from "../../gateway/channel.ts";
import { typedAnswer } from "../../gateway/questions.ts";
import { readText, writePrivateFile } from "../../runtime/files.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { printable } from "../../runtime/text.ts";
import type { Asker } from "../line.ts";
import { Screen } from "./screen.ts";

const HISTORY_SIZE = 500;
/** Lines that arrive this close together were pasted, and are one message. */
const PASTE_MS = 10;

export async function converse(
  runtime: Runtime,
  display: () => DisplaySettings,
  ask: (text: string, asker: Asker) => Promise<Delivery | undefined>,
  quit: AbortSignal,
): Promise<void> {
  const keyboard = new Keyboard(runtime, quit);
  process.stdout.write(styleText("dim", "/help lists the commands. Ctrl-C stops a turn, and Ctrl-D leaves.\n\n"));
  for (let text = await keyboard.read("› "); text !== undefined; text = await keyboard.read("› ")) {
    if (/^\/(quit|exit)$/i.test(text.trim())) break;
    if (text.trim() === "") continue;
    const screen = new Screen(display());
    let asking = new AbortController();
    const reply = await ask(text, {
      signal: keyboard.beginTurn(),
      show(event) {
        if (event.kind === "waiting" && !event.waiting) asking.abort();
        screen.show(event);
      },
      answer: (question) => putQuestion(keyboard, question, (asking = new AbortController()).signal),
    });
    keyboard.endTurn();
    screen.end(reply);
  }
  keyboard.close();
}

async function putQuestion(
  keyboard: Keyboard,
  { text, question }: Delivery,
  closed: AbortSignal,
): Promise<string | undefined> {
  if (!question) return undefined;
  const isApproval = question.kind === "approval";
  const details = isApproval ? [question.action] : question.choices.map((choice, index) => `${index + 1}. ${choice}`);
  process.stdout.write(`${styleText("yellow", printable([text, ...details].join("\n")))}\n`);
  for (;;) {
    const typed = await keyboard.read(
      isApproval ? `${question.choices.slice(0, -1).join(", ")} or deny? ` : "? ",
      closed,
    );
    const answer = typed === undefined ? undefined : typedAnswer(question, typed);
    if (typed === undefined || answer !== undefined) return answer;
  }
}

class Keyboard {
  readonly #reader: ReturnType<typeof createInterface>;
  /** Typed during a turn, for the next one. It never answers a question that was not on the screen yet. */
  readonly #typedAhead: string[] = [];
  readonly #pasted: string[] = [];
  #take: ((text: string | undefined) => void) | undefined;
  #turn: AbortController | undefined;
  #isClosed = false;

  constructor({ home, secrets }: Runtime, quit: AbortSignal) {
    const path = join(home, "chat-history");
    const history = readText(path)?.split("\n").filter(Boolean);
    this.#reader = createInterface({
      input: process.stdin,
      output: process.stdout,
      history,
      historySize: HISTORY_SIZE,
      signal: quit,
    });
    this.#reader.on("history", (lines) =>
      writePrivateFile(path, secrets.mask(lines.filter((line) => !line.startsWith("/login")).join("\n"))),
    );
    this.#reader.on("SIGINT", () => this.#interrupt());
    this.#reader.on("close", () => {
      this.#isClosed = true;
      this.#turn?.abort();
      this.#take?.(undefined);
    });

    const flush = setTimeout(() => this.#flush(), PASTE_MS);
    this.#reader.on("line", (line) => {
      this.#pasted.push(line);
      this.#reader.setPrompt("");
      flush.refresh();
    });
  }

  /** Undefined once the input has ended, or the question that `closed` belongs to. */
  async read(prompt: string, closed?: AbortSignal): Promise<string | undefined> {
    if (this.#isClosed || closed?.aborted) return undefined;
    if (!closed && this.#typedAhead.length > 0) return this.#typedAhead.shift();
    const { promise, resolve } = Promise.withResolvers<string | undefined>();
    this.#take = resolve;
    closed?.addEventListener("abort", () => resolve(undefined));
    this.#reader.setPrompt(styleText("bold", prompt));
    this.#reader.prompt(true);
    const text = await promise;
    this.#take = undefined;
    process.stdout.write("\n");
    return text;
  }

  beginTurn(): AbortSignal {
    return (this.#turn = new AbortController()).signal;
  }

  endTurn(): void {
    this.#turn = undefined;
  }

  close(): void {
    this.#reader.close();
  }

  /** A paste that ends in the middle of a line waits for that line's Enter. */
  #flush(): void {
    if (this.#pasted.length === 0 || this.#reader.line !== "") return;
    const text = this.#pasted.splice(0).join("\n");
    if (this.#take) this.#take(text);
    else this.#typedAhead.push(text);
  }

  #interrupt(): void {
    this.#pasted.length = 0;
    if (this.#turn) return this.#turn.abort();
    if (this.#reader.line === "") return this.close();
    this.#reader.write(null, { ctrl: true, name: "e" });
    this.#reader.write(null, { ctrl: true, name: "u" });
  }
}
