// Installs the package outside the checkout as users do, with the Node that started the tests, and runs the main job.
import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { runRequestPath } from "../support/request-path.ts";
import { makeFolder, ROOT } from "../support/talaria.ts";

/** npm's own Node, which may be older than 24. */
const node = process.env.npm_node_execpath ?? process.execPath;
const cache = { XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache") };
const inherited = Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache))/.test(name));
const outside = process.env.PATH.split(":").filter((folder) => !folder.includes("node_modules"));
const env = { ...Object.fromEntries(inherited), PATH: [dirname(node), ...outside].join(":") };
const sh = async (cwd, command, ...args) => (await promisify(execFile)(command, args, { cwd, env })).stdout;

/** The checkout's files as a repository of their own, with nothing installed or built. */
async function freshClone() {
  const clone = makeFolder();
  const files = (await sh(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0");
  for (const file of files.filter((name) => name && existsSync(join(ROOT, name))))
    cpSync(join(ROOT, file), join(clone, file));
  await sh(clone, "git", "init", "-q");
  await sh(clone, "git", "add", "-A");
  await sh(clone, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Copy");
  return clone;
}

async function expectMainJob(bin) {
  const { answers } = await runRequestPath({ together: false, command: [node, bin], env: cache });
  expect(answers[0]).toContain("notes.txt");
}

test("a package made by npm pack installs globally, with no dependencies, and runs the main job", async () => {
  const [clone, prefix] = [await freshClone(), makeFolder()];
  await sh(clone, "npm", "pack");
  const archive = readdirSync(clone).find((name) => name.endsWith(".tgz"));
  await sh(prefix, "npm", "install", "--global", "--prefix", prefix, join(clone, archive));
  expect(readdirSync(join(prefix, "lib/node_modules/talaria"))).not.toContain("node_modules");
  await expectMainJob(join(prefix, "bin/talaria"));
});

test("a git URL installs into a project and runs the main job", async () => {
  const project = makeFolder({ "package.json": "{}" });
  await sh(project, "npm", "install", `git+file://${await freshClone()}`);
  expect(existsSync(join(project, "node_modules/talaria/dist/main.js"))).toBe(true);
  await expectMainJob(join(project, "node_modules/.bin/talaria"));
});
