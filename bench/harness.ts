// What every benchmark shares: processes, timing, memory and the printed table. All of it stays on loopback.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "..");
export const BIN = join(ROOT, "bin/talaria.js");

const cleanups = [];

/** Runs when the current suite ends, last in first out. */
export function atEnd(cleanup) {
  cleanups.push(cleanup);
}

export async function cleanUp() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

export function scratchFolder(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "talaria-bench-"));
  atEnd(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(join(folder, name, ".."), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return folder;
}

/** Installs a pinned peer from npm outside the checkout, once, and returns its folder. */
export function installPeer(spec) {
  const folder = join(tmpdir(), "talaria-peers", spec);
  if (!existsSync(join(folder, "node_modules/.package-lock.json"))) {
    mkdirSync(folder, { recursive: true });
    execFileSync("npm", ["install", "--prefix", folder, "--ignore-scripts", spec], { stdio: ["ignore", 2, 2] });
  }
  return folder;
}

/** Starts a process and waits until it prints `ready`. `startMs` is how long that took. */
export async function launch(command, args, { env = {}, ready, cwd } = {}) {
  const began = performance.now();
  const child = spawn(command, args, { cwd, env: { PATH: process.env.PATH, ...env } });
  const exited = once(child, "exit");
  const stop = () => (child.kill(), exited);
  atEnd(stop);
  let output = "";
  void exited.then(([code]) => code && !child.killed && console.error(`${args.join(" ")} ended:\n${output}`));
  const match = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        output = (output + text).slice(-20_000);
        if (ready?.test(output)) resolve(output.match(ready));
      });
    }
    if (!ready) resolve(undefined);
    void exited.then(() => reject(new Error(`${command} ${args.join(" ")} ended:\n${output}`)));
  });
  return { child, match, stop, startMs: performance.now() - began };
}

/**
 * A peer runs only where loopback is the only network. Anywhere else, this installs it, runs the suite again in such
 * a namespace, and returns true.
 */
export function ranWithoutNetwork(suite, peer) {
  if (
    Object.values(networkInterfaces())
      .flat()
      .every(({ internal }) => internal)
  )
    return false;
  installPeer(peer);
  const again = [process.execPath, join(ROOT, "bench/main.ts"), suite, "--peers"];
  const inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...again];
  const { status, error } = spawnSync("unshare", ["--map-root-user", "--net", ...inside], { stdio: "inherit" });
  if (status !== 0) throw new Error(`${suite} failed in its network namespace.`, { cause: error });
  return true;
}

/** Starts a Node program that prints where it listens. */
export async function startNode(args) {
  const { child, match, ...running } = await launch(process.execPath, args, { ready: /ready at (http:\S+)\n/ });
  return { ...running, pid: child.pid, url: match[1] };
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

/** Times `count` runs of `work`, after `warmUp` untimed ones, from `callers` loops at once. Times are milliseconds. */
export async function measure(work, { count, warmUp = 0, callers = 1 }) {
  async function repeat(total) {
    const times = [];
    let started = 0;
    const loop = async (_, caller) => {
      while (started < total) {
        const began = performance.now();
        await work(started++, caller);
        times.push(performance.now() - began);
      }
    };
    await Promise.all(Array.from({ length: callers }, loop));
    return times;
  }
  await repeat(warmUp);
  const began = performance.now();
  const times = await repeat(count);
  return {
    p50: percentile(times, 0.5),
    p99: percentile(times, 0.99),
    perSecond: (count * 1000) / (performance.now() - began),
  };
}

/** The memory of a process and all its descendants, in MiB, on Linux. `VmHWM` is the peak. */
export function memoryOf(pid, field = "VmRSS") {
  const own =
    Number(readFileSync(`/proc/${pid}/status`, "utf8").match(new RegExp(`${field}:\\s+(\\d+)`))?.[1] ?? 0) / 1024;
  const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
    readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ").filter(Boolean),
  );
  return children.reduce((total, child) => total + memoryOf(child, field), own);
}

/** Prints our figure, and each other figure with ours as a multiple of it. */
export function row(name, unit, ours, others = {}) {
  const figure = (value) => `${Number(value.toPrecision(3))} ${unit}`.trim();
  const beside = Object.entries(others)
    .filter(([, value]) => value !== undefined)
    .map(([label, value]) => `${label} ${figure(value)} (ours: ${Number((ours / value).toPrecision(2))}x)`);
  console.log(`${name.padEnd(52)} ${figure(ours).padStart(12)}   ${beside.join("   ")}`);
}
