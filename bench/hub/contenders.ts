// Starting what is measured: the upstream, the floor, our hub and Executor.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { freePort } from "../../test/support/http.ts";
import { BIN, installPeer, launch, scratchFolder, startNode } from "../harness.ts";
import { connect, executor, send, stateless } from "./client.ts";

export const EXECUTOR = "executor@1.5.9";

export const startUpstream = (file = "") => startNode([join(import.meta.dirname, "upstream.ts"), file]);
export const startFloor = (upstream) => startNode([join(import.meta.dirname, "floor.js"), upstream.url]);

/** A home to which a hub file has been applied. */
export function prepareHub(file) {
  const home = scratchFolder({ "hub.yaml": file });
  const command = (...words) => [BIN, "--home", home, "hub", ...words];
  const cli = (...words) => execFileSync(process.execPath, command(...words), { encoding: "utf8", stdio: "pipe" });
  cli("apply", join(home, "hub.yaml"));
  const toolkits = Object.keys(file.toolkits);
  const tokens = Object.fromEntries(toolkits.map((name) => [name, cli("token", "create", "--toolkit", name).trim()]));
  return {
    command,
    cli,
    async start() {
      const hub = await startNode(command("serve", "--port", "0"));
      const access = (name) => [`${hub.url}/mcp/toolkits/${name}`, tokens[name]];
      return { ...hub, connect: (name) => connect(...access(name)), stateless: (name) => stateless(...access(name)) };
    },
  };
}

/** An empty data folder of Executor's. */
export function prepareExecutor() {
  const home = scratchFolder();
  const binary = join(installPeer(EXECUTOR), `node_modules/executor-linux-${process.arch}/bin/executor`);
  const quiet = { DO_NOT_TRACK: "1", EXECUTOR_DISABLE_INTEGRATIONS_FETCH: "1", EXECUTOR_DISABLE_UPDATE_CHECK: "1" };
  const env = { ...quiet, HOME: home, EXECUTOR_DATA_DIR: home, XDG_DATA_HOME: home };
  return {
    async start() {
      const port = String(await freePort());
      const url = `http://127.0.0.1:${port}`;
      const api = (path, body) => send(`${url}/api/${path}`, { body, headers: { authorization: "Bearer bench" } });
      const args = ["daemon", "run", "--foreground", "--port", port, "--hostname", "127.0.0.1"];
      const began = performance.now();
      const { child, stop } = await launch(binary, [...args, "--auth-token", "bench", "--scope", home], {
        env,
        cwd: home,
      });
      while (!(await api("integrations").catch(() => false))) {
        if (performance.now() - began > 30_000) throw new Error("Executor did not start.");
        await delay(5);
      }
      const startMs = performance.now() - began;
      return {
        pid: child.pid,
        stop,
        startMs,
        execute: executor(await connect(`${url}/mcp`, "bench")),
        /** Adds an integration, with its connection and a rule that allows its tools. */
        async add(path, body) {
          await api(path, body);
          await api("connections", { owner: "org", name: "main", integration: body.slug, template: "none", value: "" });
          await api("policies", { owner: "org", pattern: `${body.slug}.*`, action: "approve" });
        },
      };
    },
  };
}
