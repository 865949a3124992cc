// What the file tools and the sandbox may reach. Paths here are real ones: no part of them is a symbolic link.
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import type { Config } from "../../config/load.ts";
import { workspaceOf } from "../../config/terminal.ts";
import { codeOf, TalariaError } from "../../runtime/errors.ts";
import { expandTilde, makePrivateFolder } from "../../runtime/files.ts";
import { findSkills, skillRoots } from "../skills/catalog.ts";

/** They show the gateway's own memory and environment. */
const KERNEL = ["/proc", "/sys", "/dev"];

export interface Bounds {
  root: string;
  /** Out of reach, although the root contains them. */
  closed: string[];
  /** Each folder of skills: the name that it is known by, and where it really is. None can be written. */
  skills: { path: string; real: string }[];
}

type Area = Pick<Bounds, "root" | "closed">;

export function boundsOf(home: string, config: Config): Bounds {
  const workspace = workspaceOf(home, config);
  makePrivateFolder(workspace);
  const root = realpathSync.native(workspace);
  // The home may keep its `.env`, say, somewhere else behind a link.
  const linked = readdirSync(home, { withFileTypes: true })
    .filter((entry) => entry.isSymbolicLink() && !["workspace", "skills"].includes(entry.name))
    .map(({ name }) => realPathOf(join(home, name)))
    .filter((path) => path !== root);
  const realHome = realpathSync.native(home);
  const closed = [realHome, ...linked, ...KERNEL].filter((path) => isWithin(root, path));
  if (closed.includes(root) || settledPath({ root, closed }, home) !== realHome) {
    throw new TalariaError(
      "workspace_invalid",
      `The workspace ${workspace} is Talaria's home, or holds a link to it.`,
      {
        hint: "The owner must set terminal.cwd to another folder, or give the home by its real path.",
      },
    );
  }
  return { root, closed, skills: skillFolders(home, config, { root, closed }) };
}

function skillFolders(home: string, config: Config, area: Area): Bounds["skills"] {
  const realHome = realpathSync.native(home);
  const trusted = (paths: string[]): Bounds["skills"] =>
    paths
      .map((path) => ({ path, real: realPathOf(path) }))
      .filter(({ path, real }) => settledPath(area, path) === real)
      .filter(({ real }) => !isWithin(real, realHome));
  const roots = trusted(skillRoots(home, config));
  // What does not exist cannot be made read-only, and a command could then fill it with skills.
  for (const { real } of roots) if (isOpen(area, real)) makePrivateFolder(real);
  const linked = trusted(findSkills({ home }, config).skills.map(({ folder }) => folder))
    .filter(({ real }) => !roots.some((each) => isWithin(each.real, real)))
    .map(({ real }) => ({ path: real, real }));
  return [...roots, ...linked]
    .filter(({ real }) => existsSync(real))
    .map(({ path, real }) => ({ path: isWithin(area.root, path) ? real : path, real }));
}

/** `path` with its links resolved, except those in the workspace, which a command can point anywhere. */
function settledPath(area: Area, path: string): string {
  if (path === dirname(path)) return path;
  const folder = settledPath(area, dirname(path));
  const entry = join(folder, basename(path));
  return isOpen(area, folder) ? entry : realPathOf(entry);
}

function isOpen(area: Area, path: string): boolean {
  return isWithin(area.root, path) && !isClosed(area, path);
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

export function isClosed({ closed }: Area, path: string): boolean {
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
