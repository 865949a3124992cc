import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Command } from "commander";
import { Line, type Asker } from "../../channels/line.ts";
import { loadConfig, type Config } from "../../config/load.ts";
import type { Delivery } from "../../gateway/channel.ts";
import { latestConversation } from "../../gateway/conversations.ts";
import type { Service } from "../../mcp/service.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { ownToolkit } from "../own-toolkit.ts";
import { badUsage, print, say } from "../output.ts";
import { startRuntime, stopRequested } from "../start.ts";
import { startGateway } from "../wire-gateway.ts";

const OWNER = { id: "owner", name: "owner" };

export async function chat(command: Command): Promise<void> {
  const options = command.opts<{ query?: string; continue?: boolean; model?: string }>();
  if (options.query?.trim() === "") throw badUsage("The question after -q is empty.");
  const quit = new AbortController();
  void stopRequested().then(() => quit.abort());
  const runtime = startRuntime(command);
  const config = loadConfig(runtime);
  const isLive = options.query === undefined && process.stdin.isTTY && process.stdout.isTTY;
  await using stack = new AsyncDisposableStack();

  const line = new Line("cli");
  const hub = await hubOfHome(runtime, config, stack);
  const gateway = await startGateway(
    runtime,
    { config, channels: [line], isService: false, hub, discoverySeconds: 15 },
    stack,
  );
  const last = options.continue ? await latestConversation(gateway.db, line.name) : undefined;
  if (options.continue && !last) say("There is no earlier conversation, so this is a new one.");
  const conversation = last ?? `agent:main:${line.name}:dm:${randomUUID()}`;
  const model = options.model === undefined ? undefined : gateway.models.parseChoice(options.model);
  const ask = (text: string, asker: Asker): Promise<Delivery | undefined> =>
    line.ask({ conversation, from: OWNER, text, model }, asker);

  if (isLive) {
    await (await import("../choose-model.ts")).ensureModel(runtime, config, quit.signal);
    const { converse } = await import("../../channels/terminal/prompt.ts");
    return await converse(runtime, () => gateway.config().channels.display(line.name), ask, quit.signal);
  }
  const questions =
    options.query === undefined ? createInterface({ input: process.stdin, signal: quit.signal }) : [options.query];
  for await (const text of questions) {
    if (text.trim() !== "" && !quit.signal.aborted) printReply(await ask(text, { signal: quit.signal }));
  }
}

function printReply(reply: Delivery | undefined): void {
  if (reply?.kind === "answer") {
    print(reply.text);
    for (const { path } of reply.files ?? []) say(`File: ${path}`);
  } else {
    say(reply ? `Error: ${reply.text}` : "Stopped.");
    process.exitCode = 1;
  }
}

/** A home that has no hub yet is not given one by a chat. */
async function hubOfHome(runtime: Runtime, config: Config, stack: AsyncDisposableStack): Promise<Service | undefined> {
  if (config.hub.toolkit === "none" || !existsSync(join(runtime.home, "hub.db"))) return undefined;
  const { openHub } = await import("../../hub/hub.ts");
  return await ownToolkit(
    stack.adopt(await openHub(runtime), (hub) => hub.close()),
    config,
  );
}
