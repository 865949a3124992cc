// Runs a command of the checkout on Node 24, after installing the dependencies if they are missing or stale.
// Usage: node scripts/run.js [--build] COMMAND [ARGUMENTS]. Node 20 must be able to run this file.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { findNode24, handOver, launch } from "../bin/node24.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const changedAt = (file) => statSync(join(root, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Set-up writes to stderr, so that stdout holds only the command's result. */
function setUp(command, args) {
  const { status } = spawnSync(command, args, { cwd: root, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

const node = findNode24();
process.env.PATH = [join(root, "node_modules", ".bin"), dirname(node), process.env.PATH].join(delimiter);

// `prepare` runs at the end of an install, before npm has dated it.
const installing = process.env.npm_lifecycle_event === "prepare" && changedAt("node_modules/.bin/tsdown") > 0;
if (!installing && changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  setUp("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-global", "--no-dry-run", "--no-audit", "--no-fund"]);
}

const words = process.argv.slice(2);
if (words[0] === "--build") {
  words.shift();
  setUp("tsdown", ["--log-level", "warn"]);
}
const [command, ...args] = words;
if (command === "talaria") launch(node, [join(root, "bin", "talaria.js"), ...args]);
else handOver(command, args);
