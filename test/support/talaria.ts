// Runs the built `talaria` command as a user would. Whatever a test starts here ends with that test.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { hash } from "node:crypto";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";

export const ROOT = join(import.meta.dirname, "../..");
export const BIN = join(ROOT, "bin/talaria.js");
export const FILESYSTEM_SERVER = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
/** The folder of third-party data, for the suites that need it. */
export const TEST_DATA = process.env.TALARIA_TEST_DATA;

/** A scratch folder. A file's content is text or bytes, or else a value that is written as YAML. */
export function makeFolder(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "talaria-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  writeFiles(folder, files);
  return folder;
}

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    writeFileSync(join(folder, name), isRaw ? content : stringify(content));
  }
}

/** Starts a command, with none of this machine's keys in its environment. */
export function start(home, args, { env = {}, cwd = home, command = [process.execPath, BIN] } = {}) {
  const child = spawn(command[0], [...command.slice(1), ...args], {
    cwd,
    env: { PATH: process.env.PATH, HOME: home, TALARIA_HOME: home, TALARIA_LOCAL_MODELS: "none", ...env },
  });
  const running = {
    child,
    stdout: "",
    stderr: "",
    /** Resolves to the exit code, or to null if a signal ended it. */
    exited: once(child, "exit").then(([code]) => code),
    /** Waits until stdout or stderr matches, and returns the match. */
    async waitFor(pattern, timeout = 30_000) {
      const deadline = Date.now() + timeout;
      for (;;) {
        const output = running.stdout + running.stderr;
        const match = output.match(pattern);
        if (match) return match;
        if (child.stderr.closed || Date.now() > deadline) throw new Error(`Never printed ${pattern}:\n${output}`);
        await new Promise((resolve) => setTimeout(resolve, 10));
      }
    },
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      return await running.exited;
    },
  };
  child.stdout.setEncoding("utf8").on("data", (text) => (running.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (running.stderr += text));
  child.stdin.on("error", () => {});
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail" && running.stderr)
      console.error(`talaria ${args.join(" ")}\n${running.stderr.slice(-4000)}`);
    const force = setTimeout(() => child.kill("SIGKILL"), 3000);
    await running.stop();
    clearTimeout(force);
  });
  return running;
}

/** Runs a command to its end. */
export async function run(home, args, { input = "", ...options } = {}) {
  const running = start(home, args, options);
  running.child.stdin.end(input);
  const [code] = await once(running.child, "close");
  const { stdout, stderr } = running;
  return { code, stdout, stderr, json: () => JSON.parse(stdout) };
}

/** Starts a command that listens (pass `--port 0`), and adds its `url` once it is ready. */
export async function serve(home, args, options = {}) {
  const running = start(home, args, options);
  const [, url] = await running.waitFor(/is ready at (http:\/\/[^\s"]+)/);
  return Object.assign(running, { url });
}

/** Every file under a folder with a hash of its content, to show that nothing changed. */
export function snapshotOf(folder) {
  const files = readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, hash("sha1", readFileSync(join(folder, name)))]));
}
