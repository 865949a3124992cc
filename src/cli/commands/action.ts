import { InvalidArgumentError, type Command } from "commander";

/** The work of a command. It reads `command.processedArgs` and `command.opts()`. */
export type Action = (command: Command) => void | Promise<void>;

/** An action that is imported only when its command runs: `.action(lazy(actions, "list"))`. */
export function lazy<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, Action>>,
  name: Name,
): (this: Command) => Promise<void> {
  return async function (this: Command) {
    await (await load())[name](this);
  };
}

/** Adds the options of whatever listens. They parse to `ListenOptions`. */
export function listening(command: Command, port?: number): Command {
  return reachable(command.option("--port <number>", "the port to listen on; 0 picks a free one", parsePort, port));
}

/** The options of `listening` but for the port. */
export function reachable(command: Command): Command {
  return command
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--public-url <url>", "the address under which a reverse proxy publishes it", parseUrl);
}

export function parsePort(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) > 65_535) throw new InvalidArgumentError("Give a number from 0 to 65535.");
  return Number(value);
}

export function parseUrl(value: string): string {
  if (!/^https?:\/\//i.test(value) || !URL.canParse(value))
    throw new InvalidArgumentError("Give an http or https URL.");
  return value;
}
