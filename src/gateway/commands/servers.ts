// The commands that look after the MCP servers.
import type { Connections } from "../../mcp/client/connections.ts";
import type { PendingLogin } from "../../mcp/oauth/login.ts";
import { explain, TalariaError } from "../../runtime/errors.ts";
import type { ChatCommand, Done, Invocation } from "./command.ts";
import { bullets } from "./information.ts";

export function serverStates(connections: Connections): string[] {
  return connections.all().map((connection) => {
    const { name, state, problem } = connection;
    return `${name}: ${problem ? explain(problem) : `${state}, ${connection.tools().length} tools`}`;
  });
}

/** `readSettings` applies the files as they are now. */
export function reloadCommand(connections: Connections, readSettings: () => void): ChatCommand {
  return {
    name: "reload-mcp",
    description: "Start the MCP servers afresh",
    async run() {
      readSettings();
      await connections.reload();
      return { text: bullets(serverStates(connections)) || "There is no server in mcp_servers." };
    },
  };
}

export function loginCommand(connections: Connections): ChatCommand & { close(): void } {
  const pending = new Map<string, PendingLogin>();

  /** The login that a pasted address belongs to. */
  function awaiting(text: string): [string, PendingLogin] | undefined {
    const state = stateIn(text);
    return state ? [...pending].find(([, login]) => stateIn(login.url ?? "") === state) : undefined;
  }

  async function begin({ argument: name, services: { runtime, notices } }: Invocation): Promise<Done> {
    const servers = connections.all().filter(({ settings }) => settings.auth === "oauth");
    const server = servers.find((each) => each.name === name);
    if (!server) {
      const names = servers.map((each) => each.name).join(", ");
      throw new TalariaError(
        "unknown_server",
        names ? `Name one of: ${names}.` : "No server in mcp_servers has auth: oauth.",
      );
    }
    const { beginLogin } = await import("../../mcp/oauth/login.ts");
    const { serverLogin } = await import("../../mcp/oauth/server-target.ts");
    pending.get(name)?.cancel();
    await pending.get(name)?.done.catch(() => {});
    const login = await beginLogin(serverLogin(runtime, name, server.settings));
    if (!login.url) return { text: `Logged in to ${name}.` };
    pending.set(name, login);
    void login.done
      .then(() => `Logged in to ${name}.`, explain)
      .then((outcome) => {
        if (pending.get(name) === login && pending.delete(name)) notices.notify(outcome);
      });
    const next = login.userCode
      ? `enter the code \`${login.userCode}\``
      : "log in. If the browser ends on a page that does not load, paste that page's address here";
    return { text: `Open <${login.url}> and ${next}.` };
  }

  return {
    name: "login",
    description: "Log in to an MCP server again",
    argument: "The server's name",
    // The address holds a one-time code, which is not for the model.
    recognises: (text) => awaiting(text) !== undefined,
    async run(invocation) {
      if (!stateIn(invocation.argument)) return await begin(invocation);
      const [name, login] = awaiting(invocation.argument) ?? [];
      if (!login)
        throw new TalariaError("wrong_redirect", "That address is of no login under way.", {
          hint: "Start again with /login NAME.",
        });
      await login.finish(addressIn(invocation.argument));
      return { text: `Logged in to ${name}.` };
    },
    close() {
      for (const login of pending.values()) login.cancel();
      pending.clear();
    },
  };
}

function addressIn(text: string): string {
  return /https?:\/\/[^\s<>`]+/.exec(text)?.[0] ?? "";
}

function stateIn(text: string): string | undefined {
  return URL.parse(addressIn(text))?.searchParams.get("state") ?? undefined;
}
