// Every static check, in one run that reports all that fail.
import { spawnSync } from "node:child_process";

const checks = [
  ["oxfmt", "--check"],
  ["oxlint", "--type-aware", "--deny-warnings"],
  ["tsc", "--noEmit"],
  ["depcruise", "src"],
  ["knip"],
];

const failed = checks.filter(([command, ...args]) => spawnSync(command, args, { stdio: "inherit" }).status !== 0);
if (failed.length > 0) {
  console.error(`Failed: ${failed.map(([command]) => command).join(", ")}`);
  process.exitCode = 1;
}
