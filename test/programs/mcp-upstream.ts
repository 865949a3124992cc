// The server of test/fakes/mcp-upstream.ts on stdio.
import { appendFileSync, writeSync } from "node:fs";
import { parseArgs } from "node:util";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { createUpstream, upstreamState } from "../fakes/mcp-upstream.ts";

const { values } = parseArgs({
  options: {
    /** Refuses `initialize`. */
    stateless: { type: "boolean" },
    /** Ignores the end of its input and SIGTERM. */
    stubborn: { type: "boolean" },
    /** Prints a banner among its messages, and megabytes on stderr. */
    noisy: { type: "boolean" },
    /** Exits soon after it was first spoken to. */
    frail: { type: "boolean" },
    /** A file to which it adds its process id. */
    pids: { type: "string" },
  },
});

if (values.pids) appendFileSync(values.pids, `${process.pid}\n`);
if (values.stubborn) {
  process.on("SIGTERM", () => {});
  setTimeout(() => process.exit(), 120_000);
}
if (values.noisy) {
  const banner = () => writeSync(1, 'Weather server v1\r\n\n42\n{"level":30,"msg":"started"}\n{broken\n');
  banner();
  await new Promise((resolve) => process.stderr.write("debug: still starting\n".repeat(200_000), resolve));
  process.stdin.on("data", banner);
}

if (values.frail) process.stdin.once("data", () => setTimeout(() => process.exit(1), 500));

const state = upstreamState();
serveStdio(() => createUpstream(state), { legacy: values.stateless ? "reject" : "serve" });
