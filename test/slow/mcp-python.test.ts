// Needs python3 with venv, and PyPI.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { freePort } from "../support/http.ts";
import { caller, connect, textOf, toolNames } from "../support/mcp-client.ts";
import { makeFolder, ROOT, start } from "../support/talaria.ts";

const SERVER = join(ROOT, "test/programs/mcp_upstream.py");

describe.each([
  { sdk: "1.30.0", newest: "2025-11-25" },
  { sdk: "2.4.1", newest: "2026-07-28" },
])("a server on the Python SDK $sdk", ({ sdk, newest }) => {
  let python;

  beforeAll(() => {
    const venv = mkdtempSync(join(tmpdir(), "talaria-venv-"));
    python = join(venv, "bin/python");
    execFileSync("python3", ["-m", "venv", venv]);
    execFileSync(python, ["-m", "pip", "install", "--quiet", "--no-compile", `mcp==${sdk}`]);
    return () => rmSync(venv, { recursive: true, force: true });
  });

  async function settingsFor(transport) {
    if (transport === "stdio") return { command: python, args: [SERVER, transport] };
    const port = await freePort();
    await start(makeFolder(), [SERVER, transport, String(port)], { command: [python] }).waitFor(/running on/);
    return { url: `http://127.0.0.1:${port}/${transport === "sse" ? "sse" : "mcp"}` };
  }

  test.each([
    ["stdio", "auto", "2025-11-25"],
    ["stdio", "stateless", newest],
    ["streamable-http", "auto", newest],
    ["streamable-http", "legacy", "2025-11-25"],
    ["sse", "auto", "2025-11-25"],
  ])("works over %s with protocol %s", async (transport, protocol, revision) => {
    const connection = connect({ ...(await settingsFor(transport)), protocol });
    const reports = [];
    const sum = await connection.callTool(
      "add",
      { a: 2, b: 3 },
      caller({ progress: (report) => reports.push(report) }),
    );
    expect(sum.structuredContent).toEqual({ result: 5 });
    expect(reports).toMatchObject([{ progress: 1, total: 1 }]);
    expect(connection.revision).toBe(revision);
    expect(toolNames(connection)).toEqual(["greet", "add"]);

    const elicit = async () => ({ action: "accept", content: { name: "Zoé" } });
    expect(await textOf(connection, "greet", {}, { elicit })).toBe("Hello, Zoé");
    const { contents } = await connection.request("resources/read", { uri: "note://first" }, caller());
    expect(contents[0].text).toBe("Première note");
  });
});
