// npm run bench [-- SUITE...] [--peers]. Each file of `suites/` is a suite; `--peers` adds the products that we compare with.
import { readdirSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join, parse } from "node:path";
import { parseArgs } from "node:util";
import { cleanUp } from "./harness.ts";

const { values, positionals } = parseArgs({ options: { peers: { type: "boolean" } }, allowPositionals: true });
const suites = readdirSync(join(import.meta.dirname, "suites")).map((file) => parse(file).name);

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0].model}`);
for (const name of positionals.length > 0 ? positionals : suites) {
  if (!suites.includes(name)) throw new Error(`There is no suite ${name}. There are: ${suites.join(", ")}.`);
  console.log(`\n${name}`);
  try {
    await (await import(`./suites/${name}.ts`)).default(values);
  } finally {
    await cleanUp();
  }
}
