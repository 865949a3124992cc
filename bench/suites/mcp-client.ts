// One tool call through our client and through the stock SDK client, in turns, against the same server.
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { McpServerSettings } from "../../src/config/mcp-servers.ts";
import { Connection } from "../../src/mcp/client/connection.ts";
import { createLog } from "../../src/runtime/log.ts";
import { Secrets } from "../../src/runtime/secrets.ts";
import { atEnd, launch, measure, percentile, ROOT, row, scratchFolder } from "../harness.ts";

const SERVER = join(ROOT, "bench/programs/text-server.ts");
const ROUNDS = 7;
const LOADS = [
  { name: "1 KB", bytes: 1024, count: 300, warmUp: 100, figure: "p50", unit: "ms" },
  {
    name: "1 KB, 32 callers",
    bytes: 1024,
    count: 1000,
    warmUp: 100,
    callers: 32,
    figure: "perSecond",
    unit: "calls/s",
  },
  { name: "5 MB", bytes: 5_000_000, count: 7, warmUp: 1, figure: "p50", unit: "ms" },
];

function ourClient(settings) {
  const secrets = new Secrets();
  const runtime = { home: scratchFolder(), env: {}, secrets, log: createLog(secrets, "warn"), now: Date.now };
  const connection = new Connection("text", McpServerSettings.parse(settings), runtime);
  atEnd(() => connection.close());
  return (bytes) => connection.callTool("large", { bytes }, { signal: new AbortController().signal });
}

async function stockClient(settings) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(
    settings.url ? new StreamableHTTPClientTransport(new URL(settings.url)) : new StdioClientTransport(settings),
  );
  atEnd(() => client.close());
  await client.listTools();
  return (bytes) => client.callTool({ name: "large", arguments: { bytes } });
}

async function compare(title, settings) {
  const clients = [ourClient(settings), await stockClient(settings)];
  for (const load of LOADS) {
    const figures = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      for (const index of round % 2 === 0 ? [0, 1] : [1, 0]) {
        const call = clients[index];
        const work = async () => {
          if ((await call(load.bytes)).content[0].text.length !== load.bytes)
            throw new Error("A result came back wrong.");
        };
        figures[index].push((await measure(work, load))[load.figure]);
      }
    }
    const [ours, stock] = figures.map((values) => percentile(values, 0.5));
    row(`${title}, ${load.name}`, load.unit, ours, { "SDK client": stock });
  }
}

async function serve(kind) {
  return (await launch(process.execPath, [SERVER, kind], { ready: /ready at (\S+)\n/ })).match[1];
}

export default async function () {
  await compare("stdio", { command: process.execPath, args: [SERVER, "stdio"] });
  const url = await serve("http");
  await compare("HTTP, JSON answers", { url: `${url}/json` });
  await compare("HTTP, streamed answers", { url: `${url}/events` });
  await compare("HTTP, a server on the SDK", { url: await serve("sdk") });
}
