// What the file tools and the sandbox may reach. Paths here are real ones: no part of them is a symbolic link.
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import type { Config } from "../../config/load.ts";
import { workspaceOf } from "../../config/terminal.ts";
import { codeOf, TalariaError } from "../../runtime/errors.ts";
import { expandTilde, makePrivateFolder } from "../../runtime/files.ts";
import { skillRoots } from "../skills/catalog.ts";

/** They show the gateway's own memory and environment. */
const KERNEL = ["/proc", "/sys", "/dev"];

export interface Bounds {
  root: string;
  /** Out of reach, although the root contains them. */
  closed: string[];
  /** Each folder of skills: the name that it is known by, and where it really is. None can be written. */
  skills: { path: string; real: string }[];
}

export function boundsOf(home: string, config: Config): Bounds {
  const workspace = workspaceOf(home, config);
  makePrivateFolder(workspace);
  const root = realpathSync.native(workspace);
  const skills = skillRoots(home, config)
    .filter((path) => existsSync(path))
    .map((path) => ({ path, real: realpathSync.native(path) }))
    .filter(({ path, real }) => !mayBePlanted(path, real))
    .map(({ path, real }) => ({ path: isWithin(root, path) ? real : path, real }));

  /** A link in the workspace can be pointed anywhere by a command. One in the home cannot. */
  function mayBePlanted(path: string, real: string): boolean {
    const isOpen = (isWithin(workspace, path) || isWithin(root, path)) && !isWithin(join(home, "skills"), path);
    return isOpen && !isWithin(root, real);
  }

  // The home may keep its `.env`, say, somewhere else behind a link.
  const linked = readdirSync(home, { withFileTypes: true })
    .filter((entry) => entry.isSymbolicLink() && !["workspace", "skills"].includes(entry.name))
    .map(({ name }) => realPathOf(join(home, name)))
    .filter((path) => path !== root);
  const closed = [realpathSync.native(home), ...linked, ...KERNEL].filter((path) => isWithin(root, path));
  if (closed.includes(root)) {
    throw new TalariaError("workspace_invalid", `The workspace ${workspace} is Talaria's own home.`, {
      hint: "Set terminal.cwd to another folder.",
    });
  }
  return { root, closed, skills };
}

/** The real path of a name that the model gave. It need not exist. Throws if it is out of bounds. */
export function locate(bounds: Bounds, given: string, purpose: "read" | "write" = "read"): string {
  const path = realPathOf(resolve(bounds.root, expandTilde(given)));
  if (!isWithin(bounds.root, path)) {
    throw new TalariaError("out_of_bounds", `${given} is outside the workspace.`, {
      hint: `Use a path inside ${bounds.root}.`,
    });
  }
  if (isClosed(bounds, path)) throw new TalariaError("out_of_bounds", `${given} is private to Talaria.`);
  if (purpose === "write" && bounds.skills.some(({ real }) => isWithin(fold(real), fold(path))))
    throw new TalariaError("out_of_bounds", `${given} is part of a skill.`, { hint: "Use skill_manage." });
  return path;
}

export function isClosed({ closed }: Bounds, path: string): boolean {
  return closed.some((folder) => isWithin(fold(folder), fold(path)));
}

/** The file of the workspace that enters the prompt. */
export function instructionsOf({ root }: Bounds): string {
  return join(root, "AGENTS.md");
}

export function isInstructions(bounds: Bounds, path: string): boolean {
  return fold(path) === fold(instructionsOf(bounds));
}

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** Some file systems take names that differ in case or in the form of an accent for the same. */
function fold(path: string): string {
  return path.normalize("NFKC").toLowerCase();
}

function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") throw error;
    return join(realPathOf(dirname(path)), basename(path));
  }
}
