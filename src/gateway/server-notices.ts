import type { Connection } from "../mcp/client/connection.ts";
import { explain } from "../runtime/errors.ts";
import type { Log } from "../runtime/log.ts";
import type { Notices } from "./notices.ts";
import type { Db } from "./schema.ts";
import { readState, writeState } from "./state.ts";

/** Tells the owner once when a server goes down or needs a login, and once when it is back, restarts or not. */
export function announceServers(db: Db, notices: Notices, log: Log): (connection: Connection) => void {
  let inOrder = Promise.resolve();

  async function announce(name: string, state: Connection["state"], problem: unknown): Promise<void> {
    const key = `server:${name}`;
    const told = await readState<string>(db, key);
    if (state === (told ?? "ready")) return;
    await writeState(db, key, state === "ready" ? undefined : state);
    if (state === "ready") notices.notify(`The MCP server ${name} is back.`);
    else if (state === "login_needed") notices.notify(`The MCP server ${name} needs a login. Send \`/login ${name}\`.`);
    else notices.notify(`The MCP server ${name} is not available. ${explain(problem)}`);
  }

  return ({ name, state, problem }) => {
    if (state === "connecting" || state === "idle") return;
    inOrder = inOrder
      .then(() => announce(name, state, problem))
      .catch((error: unknown) => log.debug({ server: name, error }, "A server's state could not be stored."));
  };
}
