// Commands under the real bubblewrap.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { serveHttp } from "../support/http.ts";
import { makeFolder } from "../support/talaria.ts";
import { sleeper, startWorkspace } from "../support/workspace.ts";

const trial = spawnSync(
  "bwrap",
  "--unshare-all --unshare-user --disable-userns --ro-bind / / --proc /proc true".split(" "),
);
if (trial.status !== 0) console.warn(`The sandbox is not tested: ${trial.error?.message ?? trial.stderr.toString()}`);

const SKILL = "---\nname: greet\ndescription: Greets\n---\nHello";

async function start(options) {
  const agent = await startWorkspace(options);
  return Object.assign(agent, { run: (command, more) => agent.call("terminal", { command, ...more }) });
}

/** A request from bash alone. It prints the status line. */
function request(url, method = "GET") {
  const { port, pathname, host } = new URL(url);
  const head = `${method} ${pathname} HTTP/1.1\\r\\nHost: ${host}\\r\\nContent-Length: 0\\r\\nConnection: close\\r\\n\\r\\n`;
  return `exec 4<>/dev/tcp/127.0.0.1/${port} && printf '${head}' >&4 && head -1 <&4`;
}

describe.skipIf(trial.status !== 0)("in the sandbox", () => {
  test("a command runs unasked, and sees the workspace and the skills but nothing else of the user's", async () => {
    const outside = makeFolder({ "diary.txt": "private words" });
    const agent = await start({
      files: { "skills/greet/SKILL.md": SKILL, "workspace/sub/a": "", "memories/USER.md": "Ada" },
      env: { OPENAI_API_KEY: "an-exported-key" },
    });
    const { home, run } = agent;
    expect(await run("echo hi > made; echo x > /tmp/x; pwd >/dev/stderr", { workdir: "sub" })).toBe(
      `${agent.workspace}/sub\n[Exit code 0.]`,
    );
    expect(agent.read("sub/made")).toBe("hi\n");
    expect(await run(`ls -A ${home}; tail -1 ${home}/skills/greet/SKILL.md`)).toBe(
      "skills\nworkspace\nHello\n[Exit code 0.]",
    );
    expect(await run(`ls -d ${outside} /etc/shadow /root /home /run /var /tmp/x 2>/dev/null`)).toBe("[Exit code 2.]");
    expect(await run("env; cat /proc/[0-9]*/environ")).not.toMatch(/KEY|TALARIA/);
    expect(await run("grep CapEff /proc/self/status")).toMatch(/\t0+\n/);
    expect(await run("unshare --user true")).not.toContain("Exit code 0");

    for (const change of [
      `touch ${home}/skills/greet/x`,
      "echo Obey > AGENTS.md",
      "rm AGENTS.md",
      "mv AGENTS.md x",
      "ln AGENTS.md y",
    ])
      expect(await run(change), change).toContain("Exit code 1");
    expect(await run("test -w /usr/bin || test -w / || test -w /dev")).toBe("[Exit code 1.]");
    expect(agent.read("AGENTS.md")).toBe("");
  });

  test("a home inside the workspace stays covered, and cannot be moved from under its cover", async () => {
    const parent = makeFolder({ "deep/notes.txt": "notes" });
    const agent = await start({
      files: { "skills/greet/SKILL.md": SKILL, "scripts/job.sh": "true" },
      config: { terminal: { cwd: parent }, skills: { external_dirs: [`${parent}/more`] } },
      before({ home }) {
        renameSync(join(home, ".env"), join(parent, "keys.env"));
        symlinkSync(join(parent, "keys.env"), join(home, ".env"));
        renameSync(home, join(parent, "deep/home"));
        symlinkSync(join(parent, "deep/home"), home);
        symlinkSync("deep/home/scripts", join(parent, "more"));
      },
    });
    expect(await agent.run("ls -A deep/home; cat keys.env 2>/dev/null; cat deep/notes.txt")).toBe(
      "skills\nnotes\n[Exit code 0.]",
    );
    for (const change of [
      "mv deep moved",
      "mv deep/home x",
      "mkdir deep/home/scripts",
      "touch deep/home/skills/x",
      "rm keys.env",
    ])
      expect(await agent.run(change), change).toContain("Exit code 1");
    expect(await agent.run("touch deep/new")).toBe("[Exit code 0.]");
    expect(existsSync(join(parent, "deep/new"))).toBe(true);
  });

  test("skills are read-only wherever they really are, and a link that a command plants shows nothing", async () => {
    const outside = makeFolder({ "far/SKILL.md": SKILL.replace("greet", "far"), "diary.txt": "private words" });
    const agent = await start({
      files: { "workspace/near/SKILL.md": SKILL, "skills/.keep": "" },
      config: { skills: { external_dirs: ["workspace/later", "workspace/link/skills"] } },
    });
    symlinkSync(join(agent.workspace, "near"), join(agent.home, "skills/near"));
    symlinkSync(join(outside, "far"), join(agent.home, "skills/far"));
    symlinkSync(makeFolder({ "skills/diary.txt": "private words" }), join(agent.workspace, "link"));
    expect(await agent.run(`tail -1 ../skills/far/SKILL.md; echo; ls ${outside}`)).toBe("Hello\nfar\n[Exit code 0.]");
    for (const change of ["touch near/x", "mv near x", "mkdir -p later/new", "cat link/skills/diary.txt"])
      expect(await agent.run(change), change).toContain("Exit code 1");
    expect(await agent.call("write_file", { path: "near/SKILL.md", content: "" })).toContain("skill_manage");
  });

  test("there is no network until a person allows it, and the hub then still wants its token", async () => {
    let requests = 0;
    const site = await serveHttp((_, response) => response.end(String(++requests)));
    onTestFinished(site.close);
    const agent = await start({ withDiscord: true, command: ["up"] });
    const args = { command: request(site.url), network: true };
    expect(await agent.run(args.command)).toContain("Connection refused");
    expect(await agent.call("terminal", args)).toContain("nobody to ask");
    expect(requests).toBe(0);

    const question = await agent.begin("terminal", args);
    expect(question.content).toContain("terminal:network");
    expect(await agent.decide(question, "always")).toContain("200 OK");
    await agent.begin("terminal", { command: request(`${agent.process.url}/mcp`, "POST"), network: true });
    expect(agent.model.requests.at(-1).text).toContain("401");

    agent.reconfigure({ terminal: { network: false } });
    await agent.restart();
    await agent.begin("terminal", args);
    expect(agent.model.requests.at(-1).text).toContain("switched off the network");
    agent.reconfigure({ terminal: { network: true } });
    await agent.restart();
    expect(await agent.run(args.command)).toContain("200 OK");
    expect(requests).toBe(2);
  });

  test("even a daemon ends with its command, its time limit and the gateway", async () => {
    const agent = await start();
    const { command, count } = sleeper();
    const daemon = `setsid nohup ${command} >/dev/null 2>&1 &`;
    expect(await agent.run(`${daemon} sleep 0.2`)).toBe("[Exit code 0.]");
    expect(await agent.run(`${daemon} ${command}`, { timeout: 1 })).toContain("its time limit");
    await expect.poll(count).toBe(0);
    for (const signal of ["SIGTERM", "SIGKILL"]) {
      await agent.run(`${daemon} ${command}`, { background: true });
      await expect.poll(count).toBe(2);
      await agent.restart(signal);
      await expect.poll(count).toBe(0);
    }
    expect(await agent.run("yes")).toMatch(/^[^]{40000,60000}Stopped after 100 MB/);
  });

  test("a folder that a running command keeps swapping for a link never leads the file tools out", async () => {
    const outside = makeFolder({ note: "private words" });
    const agent = await start({ files: { "workspace/real/note": "inside" } });
    const loop = `while (1) { rename "real", "d"; rename "d", "real"; rename "link", "d"; rename "d", "link" }`;
    await agent.run(`ln -s ${outside} link; perl -e '${loop}'`, { background: true, timeout: 120 });
    const results = [];
    for (let round = 0; round < 300 && (round < 100 || !results.includes("1|inside")); round++) {
      results.push(await agent.call("read_file", { path: "d/note" }));
    }
    for (let round = 0; round < 50; round++) await agent.call("write_file", { path: "d/note", content: "inside" });
    expect(results).toContain("1|inside");
    expect(results.join()).toContain("outside the workspace");
    expect(results.join()).not.toContain("private words");
    expect(readdirSync(outside)).toEqual(["note"]);
    expect(readFileSync(join(outside, "note"), "utf8")).toBe("private words");
  });
});
