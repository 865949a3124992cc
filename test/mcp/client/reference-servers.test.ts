import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { freePort } from "../../support/http.ts";
import { caller, connect, textOf } from "../../support/mcp-client.ts";
import { FILESYSTEM_SERVER, makeFolder, ROOT, start } from "../../support/talaria.ts";

const EVERYTHING = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js"));

async function serveEverything(transport, port) {
  const command = [process.execPath, "--import", join(ROOT, "test/programs/loopback-only.ts"), EVERYTHING];
  const server = start(makeFolder(), [transport], { command, env: { PORT: port } });
  await server.waitFor(/on port/);
  return server;
}

async function useEverything(connection) {
  expect(await textOf(connection, "get-sum", { a: 2, b: 3 })).toContain("5");
  const image = await connection.callTool("get-tiny-image", {}, caller());
  expect(image.content).toContainEqual(expect.objectContaining({ type: "image", mimeType: "image/png" }));
  const weather = await connection.callTool("get-structured-content", { location: "Chicago" }, caller());
  expect(weather.structuredContent).toHaveProperty("temperature");

  const reports = [];
  await textOf(
    connection,
    "trigger-long-running-operation",
    { duration: 0.1, steps: 2 },
    { progress: (report) => reports.push(report.progress) },
  );
  expect(reports).toEqual([1, 2]);
  const elicit = async () => ({ action: "accept", content: { name: "Annabel" } });
  expect(JSON.stringify(await connection.callTool("trigger-elicitation-request", {}, caller({ elicit })))).toContain(
    "Annabel",
  );
  const sample = async () => ({ role: "assistant", model: "m", content: { type: "text", text: "A sampled line" } });
  expect(await textOf(connection, "trigger-sampling-request", { prompt: "Hi" }, { sample })).toContain(
    "A sampled line",
  );

  const { resources } = await connection.request("resources/list", {}, caller());
  const { contents } = await connection.request("resources/read", { uri: resources[0].uri }, caller());
  expect(contents[0].uri).toBe(resources[0].uri);
  const prompt = await connection.request(
    "prompts/get",
    { name: "args-prompt", arguments: { city: "Lyon" } },
    caller(),
  );
  expect(prompt.messages[0].content.text).toContain("Lyon");
}

const sampling = { enabled: true };

test("server-everything works over stdio, also when the stateless revision is tried first", async () => {
  const connection = connect({
    command: process.execPath,
    args: [EVERYTHING, "stdio"],
    protocol: "stateless",
    sampling,
  });
  await useEverything(connection);
  expect(connection.revision).toBe("2025-11-25");
});

test.each([
  ["streamableHttp", "/mcp"],
  ["sse", "/sse"],
])(
  "server-everything works over %s, which is found from its URL, and again after a restart",
  async (transport, path) => {
    const port = await freePort();
    const server = await serveEverything(transport, port);
    const connection = connect({ url: `http://127.0.0.1:${port}${path}`, sampling });
    await useEverything(connection);

    await server.stop("SIGKILL");
    await serveEverything(transport, port);
    expect(await textOf(connection, "echo", { message: "back" })).toContain("back");
  },
);

test("server-filesystem lists a folder, and its refusal is the tool's own error", async () => {
  const folder = makeFolder({ "shared/notes.txt": "Hello", "private.txt": "No" });
  const connection = connect({ command: process.execPath, args: [FILESYSTEM_SERVER, join(folder, "shared")] });
  expect(await textOf(connection, "list_directory", { path: join(folder, "shared") })).toBe("[FILE] notes.txt");
  expect(await connection.callTool("read_text_file", { path: join(folder, "private.txt") }, caller())).toMatchObject({
    isError: true,
  });
  expect(connection.tools().find(({ name }) => name === "write_file").annotations.destructiveHint).toBe(true);
});
