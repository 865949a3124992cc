// A large spec, GitHub's: importing it, describing a tool and searching, beside Executor.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { installPeer, measure, memoryOf, percentile, ranWithoutNetwork, row } from "../harness.ts";
import { executor } from "../hub/client.ts";
import { EXECUTOR, prepareExecutor, prepareHub, startUpstream } from "../hub/contenders.ts";

const IMPORTS = 3;
const QUERIES = ["create issue", "merge pull request", "list commits", "star a repository"];
const PRINT_PEAK = "data:text/javascript,process.on('exit',()=>console.log('peak',process.resourceUsage().maxRSS))";

/** The whole `hub add` command, start-up and detection included. */
function importOurs(url) {
  const home = prepareHub({ toolkits: { code: { include: ["*"], mode: "code" } } });
  const began = performance.now();
  const output = execFileSync(process.execPath, ["--import", PRINT_PEAK, ...home.command("add", "github", url)], {
    encoding: "utf8",
    stdio: "pipe",
  });
  const ms = performance.now() - began;
  assert.match(output, /1234 tools/);
  const open = async () => executor(await (await home.start()).connect("code"));
  return { ms, peakMiB: Number(/peak (\d+)/.exec(output)[1]) / 1024, open };
}

/** Its requests alone, in a process that is already running. */
async function importExecutor(url) {
  const home = prepareExecutor();
  const running = await home.start();
  const began = performance.now();
  await running.add("openapi/specs", { spec: { kind: "url", url }, slug: "github" });
  const figures = { ms: performance.now() - began, peakMiB: memoryOf(running.pid, "VmHWM") };
  await running.stop();
  return { ...figures, open: async () => (await home.start()).execute };
}

async function figuresOf(importIt, load) {
  const imports = [];
  while (imports.length < IMPORTS) imports.push(await importIt());
  const execute = await imports.at(-1).open();
  const describe = async () => {
    const { inputTypeScript } = await execute(
      'return await tools.describe.tool({ path: "github.org.main.issues.create" })',
    );
    assert.match(inputTypeScript, /title/);
  };
  const search = async (n) => {
    const { items } = await execute(`return await tools.search({ query: "${QUERIES[n % QUERIES.length]}" })`);
    assert.ok(items.length > 0);
  };
  return {
    ms: percentile(
      imports.map(({ ms }) => ms),
      0.5,
    ),
    peakMiB: percentile(
      imports.map(({ peakMiB }) => peakMiB),
      0.5,
    ),
    describe: (await measure(describe, load)).p50,
    search: (await measure(search, load)).p50,
  };
}

export default async function githubSpec({ peers }) {
  const spec = join(
    installPeer("@octokit/openapi@24.0.0"),
    "node_modules/@octokit/openapi/generated/api.github.com.json",
  );
  if (peers && ranWithoutNetwork("github-spec", EXECUTOR)) return;
  const url = `${(await startUpstream(spec)).url}/file.json`;
  const ours = await figuresOf(() => importOurs(url), { count: 100, warmUp: 4 });
  const theirs = peers ? await figuresOf(() => importExecutor(url), { count: 8, warmUp: 4 }) : {};
  row(`import from a URL, median of ${IMPORTS}`, "ms", ours.ms, { Executor: theirs.ms });
  row("import, peak memory", "MiB", ours.peakMiB, { Executor: theirs.peakMiB });
  row("describe issues.create in a script, p50", "ms", ours.describe, { Executor: theirs.describe });
  row("search in a script, p50", "ms", ours.search, { Executor: theirs.search });
}
