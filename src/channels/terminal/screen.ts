// Shows a turn as it happens. Finished Markdown blocks are printed for good; the one still growing is redrawn.
import { styleText } from "node:util";
import { createLogUpdate } from "log-update";
import { lexer } from "marked";
import type { DisplaySettings } from "../../config/display.ts";
import type { Delivery, TurnEvent } from "../../gateway/channel.ts";
import { printable, shorten } from "../../runtime/text.ts";
import { renderBlocks } from "./markdown.ts";

const REDRAW_MS = 40;

export class Screen {
  readonly #display: DisplaySettings;
  readonly #live = createLogUpdate(process.stdout, { showCursor: true });
  #text = "";
  /** How much of the text has been printed for good. */
  #printed = 0;
  #reasoning = "";
  #timer: NodeJS.Timeout | undefined;

  constructor(display: DisplaySettings) {
    this.#display = display;
    this.#draw();
  }

  show(event: TurnEvent): void {
    if (event.kind === "interim") return this.#finish(this.#display.interim_assistant_messages ? event.text : "");
    if (event.kind === "tool") return this.#showTool(event.name, event.arguments);
    if (event.kind === "waiting") return event.waiting ? this.#finish("") : undefined;
    if (event.kind === "reasoning") {
      this.#reasoning = this.#display.show_reasoning ? event.text : "";
    } else if (this.#display.streaming) {
      if (event.text === "" && this.#printed > 0) this.#aside("The model failed in mid-answer. Starting again.");
      if (event.text === "") this.#printed = 0;
      this.#text = event.text;
    }
    this.#timer ??= setTimeout(() => this.#draw(), REDRAW_MS);
  }

  end(reply: Delivery | undefined): void {
    this.#finish(reply?.kind === "answer" ? reply.text : this.#text);
    if (reply?.kind === "failure") this.#print(styleText("red", printable(reply.text)));
    if (!reply) this.#aside("Stopped.");
    for (const { path } of reply?.files ?? []) this.#aside(`File: ${path}`);
  }

  #showTool(name: string, args: string): void {
    const { tool_progress, tool_preview_length } = this.#display;
    this.#finish("");
    const shown = tool_progress === "verbose" ? args : shorten(args, tool_preview_length || 100);
    if (tool_progress !== "off") this.#aside(`→ ${name} ${shown}`);
    this.#draw();
  }

  #draw(): void {
    this.#timer = undefined;
    if (this.#text === "") return this.#live(styleText("dim", printable(this.#reasoning) || "…"));
    this.#printReasoning();
    const rest = this.#text.slice(this.#printed);
    const tokens = lexer(rest);
    // The last two may still merge, as a line does with the table rule under it.
    const growing = tokens.splice(Math.max(0, tokens.findLastIndex(({ type }) => type !== "space") - 2));
    const done = tokens.map(({ raw }) => raw).join("");
    if (done.trim() && rest.startsWith(done)) {
      this.#printMarkdown(done);
      this.#printed += done.length;
    } else {
      growing.unshift(...tokens);
    }
    this.#live(renderBlocks(lexer(printable(growing.map(({ raw }) => raw).join("")))));
  }

  /** Prints what is left of a whole text. */
  #finish(text: string): void {
    clearTimeout(this.#timer);
    this.#live.clear();
    this.#printReasoning();
    const shown = this.#text.slice(0, this.#printed);
    this.#printMarkdown(text.startsWith(shown) ? text.slice(shown.length) : text);
    [this.#text, this.#printed, this.#timer] = ["", 0, undefined];
  }

  #printReasoning(): void {
    if (this.#reasoning.trim()) this.#aside(this.#reasoning.trim());
    this.#reasoning = "";
  }

  #printMarkdown(text: string): void {
    if (text.trim()) this.#print(renderBlocks(lexer(printable(text))));
  }

  #aside(text: string): void {
    this.#print(styleText("dim", printable(text)));
  }

  #print(text: string): void {
    this.#live.clear();
    process.stdout.write(`${text}\n\n`);
  }
}
