// The bubblewrap sandbox: an empty file system, with only what is listed here put into it.
import { execFile } from "node:child_process";
import { existsSync, lstatSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { TalariaError } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { instructionsOf, isWithin, type Bounds } from "./bounds.ts";

const PROGRAMS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
/** What programs need of /etc, which also holds passwords and keys. */
const SETTINGS = (
  "alternatives ca-certificates fonts group hosts ld.so.cache localtime mime.types nsswitch.conf os-release passwd " +
  "pki/ca-trust pki/tls/certs protocols resolv.conf services ssl/cert.pem ssl/certs ssl/openssl.cnf"
).split(" ");
const SCRATCH_BYTES = String(512 * 1024 * 1024);
const PROBE_MS = 20_000;

// With a user namespace of its own, a command could shed the mounts that protect files in the workspace.
const ISOLATION = "--unshare-all --unshare-user --disable-userns --cap-drop ALL --die-with-parent --new-session";

export const SANDBOX_VARIABLES = { PATH: "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin", HOME: "/tmp" };

/** A path in the sandbox, and bubblewrap's arguments that put something there. */
type Mount = [path: string, ...words: string[]];

/** The path of a bubblewrap that works here, or undefined. The log says why not. */
export async function findSandbox({ log }: Runtime, { root }: Bounds): Promise<string | undefined> {
  const program = (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "bwrap"))
    .filter((path) => isAbsolute(path) && existsSync(path))
    .map((path) => realpathSync(path))
    // One that the agent could have written is no sandbox.
    .find((path) => !isWithin(root, path) || PROGRAMS.some((folder) => isWithin(folder, path)));
  let cause = "bubblewrap is not installed.";
  try {
    if (program) {
      const words = [...ISOLATION.split(" "), ...inOrder(systemMounts()), "--", "/bin/sh", "-c", ":"];
      await promisify(execFile)(program, words, { env: {}, timeout: PROBE_MS });
      return program;
    }
  } catch (error) {
    cause = (error as { stderr?: string }).stderr?.trim() || "bubblewrap did not start.";
  }
  log.warn(
    { cause },
    "There is no sandbox, so commands need approval. It takes Linux, bubblewrap 0.8 and user namespaces.",
  );
  return undefined;
}

/** Bubblewrap's arguments, up to the command. */
export function sandboxArguments(home: string, bounds: Bounds, folder: string, hasNetwork: boolean): string[] {
  const { root, skills } = bounds;
  const instructions = plainInstructions(bounds);
  const realHome = realpathSync(home);
  const isShown = PROGRAMS.some((shown) => isWithin(shown, realHome));
  const system = systemMounts();
  const closed = [...new Set([...bounds.closed, ...(isShown ? [realHome] : [])])].filter(
    (path) => existsSync(path) && !system.some(([mounted]) => mounted === path),
  );
  const closedFolders = closed.filter((path) => statSync(path).isDirectory());
  const readOnly = [...skills.map(({ real }) => real).filter((real) => isWithin(root, real)), instructions];
  const mounts: Mount[] = [
    // A mount cannot be renamed, but a folder above it can, which would carry it out from under its cover.
    ...[root, ...foldersAbove(root, [...closed, ...readOnly])].map((path): Mount => [path, "--bind", path]),
    ...system,
    ...closed.map((path): Mount =>
      closedFolders.includes(path) ? [path, "--tmpfs"] : [path, "--ro-bind", "/dev/null"],
    ),
    ...readOnly.map((path): Mount => [path, "--ro-bind", path]),
    ...skills.map(({ path, real }): Mount => [path, "--ro-bind", real]),
  ];
  const sealed = ["/dev", ...closedFolders, ...(root === "/" ? [] : ["/"])].flatMap((path) => ["--remount-ro", path]);
  const network = hasNetwork ? ["--share-net"] : [];
  return [...ISOLATION.split(" "), ...network, ...inOrder(mounts), ...sealed, "--chdir", folder, "--"];
}

function systemMounts(): Mount[] {
  const shown = [...PROGRAMS, ...SETTINGS.map((name) => `/etc/${name}`)];
  return [
    ...shown.map((path): Mount => [path, "--ro-bind-try", path]),
    ["/proc", "--proc"],
    ["/dev", "--dev"],
    ["/dev/shm", "--size", SCRATCH_BYTES, "--tmpfs"],
    ["/tmp", "--size", SCRATCH_BYTES, "--tmpfs"],
  ];
}

/** A mount covers earlier ones below it, so the outer ones come first. */
function inOrder(mounts: Mount[]): string[] {
  return mounts.toSorted(([a], [b]) => a.length - b.length).flatMap(([path, ...words]) => [...words, path]);
}

/** The folders between the root and each of `paths`. */
function foldersAbove(root: string, paths: string[]): Set<string> {
  const folders = new Set<string>();
  for (const path of paths.filter((each) => each !== root)) {
    for (let above = dirname(path); above !== root && isWithin(root, above); above = dirname(above)) folders.add(above);
  }
  return folders;
}

/** Only a file that exists, and is no link, can be made read-only. */
function plainInstructions(bounds: Bounds): string {
  const path = instructionsOf(bounds);
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) writeFileSync(path, "", { flag: "wx" });
  if (!stats?.isSymbolicLink()) return path;
  throw new TalariaError(
    "workspace_invalid",
    "The workspace's AGENTS.md is a link, which the sandbox cannot protect.",
    {
      hint: "The owner must replace it with a regular file.",
    },
  );
}
