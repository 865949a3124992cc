import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, renameSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { API_KEY } from "../support/agent.ts";
import { makeFolder, run, writeFiles } from "../support/talaria.ts";
import { startWorkspace } from "../support/workspace.ts";

test("files are written, read in pages, patched and searched", async () => {
  const agent = await startWorkspace();
  expect(await agent.call("write_file", { path: "a/b/list.md", content: "milk\neggs\nmilk\n" })).toBe(
    "Wrote a/b/list.md (15 bytes).",
  );
  expect(await agent.call("read_file", { path: join(agent.workspace, "a/b/list.md"), offset: "2", limit: 1 })).toBe(
    "2|eggs\n[3 lines in all. More from offset 3.]",
  );
  const patch = (args) => agent.call("patch", { path: "a/b/list.md", new_string: "$& tea", ...args });
  expect(await patch({ old_string: "milk" })).toContain("2 times");
  expect(await patch({ old_string: "rice" })).toContain("not in the file");
  await patch({ old_string: "milk", replace_all: true });
  expect(agent.read("a/b/list.md")).toBe("$& tea\neggs\n$& tea\n");

  writeFiles(agent.workspace, { ".hidden.md": "Tea", "x.bin": Buffer.from("tea\0"), "node_modules/y.md": "tea" });
  const search = (args) => agent.call("search_files", args);
  expect(await search({ pattern: "(?i)tea", limit: 2 })).toBe(
    ".hidden.md:1:Tea\na/b/list.md:1:$& tea\n[More from offset 2.]",
  );
  expect(await search({ pattern: "egg", context: 1, file_glob: "a/**/*.md" })).toBe(
    "a/b/list.md:1-$& tea\na/b/list.md:2:eggs\na/b/list.md:3-$& tea",
  );
  expect(await search({ pattern: "tea", output_mode: "count" })).toBe("a/b/list.md:2");
  expect(await search({ pattern: "*.md", target: "files" })).toBe(".hidden.md\na/b/list.md");
  expect(await search({ pattern: "(" })).toContain("Invalid regular expression");

  execFileSync("mkfifo", [join(agent.workspace, "pipe")]);
  expect(await agent.call("read_file", { path: "pipe" })).toContain("not a regular file");
  expect(await agent.call("read_file", { path: "x.bin" })).toContain("binary");
  expect(await agent.call("read_file", { path: "gone/x" })).toBe("gone/x does not exist.");
  expect(await agent.call("write_file", { path: "a" })).toContain("expected text");
});

test("a file keeps its BOM, encoding, line ends and mode", async () => {
  const forms = {
    bom: (text) => Buffer.from(`\uFEFF${text}`),
    little: (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
    big: (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
    latin: (text) => Buffer.from(text, "latin1"),
  };
  const agent = await startWorkspace();
  for (const [path, form] of Object.entries(forms)) {
    writeFiles(agent.workspace, { [path]: form("café\r\nthé\r\neau") });
    expect(await agent.call("read_file", { path })).toBe("1|café\n2|thé\n3|eau");
    await agent.call("patch", { path, old_string: "café\nthé", new_string: "a\nb\nç" });
    expect(agent.read(path, null)).toEqual(form("a\r\nb\r\nç\r\neau"));
  }
  expect(await agent.call("patch", { path: "latin", old_string: "eau", new_string: "水" })).toContain("not UTF-8");
  chmodSync(join(agent.workspace, "bom"), 0o755);
  await agent.call("write_file", { path: "bom", content: "x\ny\n" });
  expect(agent.read("bom", null)).toEqual(forms.bom("x\r\ny\r\n"));
  expect(statSync(join(agent.workspace, "bom")).mode & 0o777).toBe(0o755);

  writeFiles(agent.workspace, { "a.py": "def f():\r\n    if a:  \n        b()\n    c()\n" });
  await agent.call("patch", { path: "a.py", old_string: "if a:\n    b()\n", new_string: "if z:\n    y()\n" });
  expect(agent.read("a.py")).toBe("def f():\r\n    if z:\n        y()\n    c()\n");
});

test("no path or link leads out of the workspace", async () => {
  const outside = makeFolder({ "diary.txt": "private words" });
  const agent = await startWorkspace({ files: { "workspace/in.txt": "inside" } });
  const links = { file: `${outside}/diary.txt`, folder: outside, dangling: `${outside}/new.txt`, fine: "in.txt" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(agent.workspace, name));

  for (const path of ["../.env", `${outside}/diary.txt`, "~/.env", "file", "folder/diary.txt", "../workspace2/x"]) {
    expect(await agent.call("read_file", { path }), path).toContain("outside the workspace");
    expect(await agent.call("write_file", { path, content: "x" }), path).toContain("outside the workspace");
  }
  expect(await agent.call("write_file", { path: "dangling", content: "x" })).toContain("leads nowhere");
  expect(await agent.call("write_file", { path: "folder/a/b", content: "x" })).toContain("outside the workspace");
  expect(await agent.call("search_files", { pattern: "private|inside" })).toBe("in.txt:1:inside");
  expect(await agent.call("read_file", { path: "fine" })).toBe("1|inside");
  expect(readdirSync(outside)).toEqual(["diary.txt"]);
  expect(readFileSync(`${outside}/diary.txt`, "utf8")).toBe("private words");
});

test("a workspace that contains the home shows nothing of it, nor of what it links to", async () => {
  const parent = makeFolder({ "notes.txt": "KEY ring", "skills/a/SKILL.md": "---\nname: a\ndescription: b\n---\n" });
  const agent = await startWorkspace({
    config: { terminal: { cwd: parent }, skills: { external_dirs: [`${parent}/skills`] } },
    before({ home }) {
      renameSync(join(home, ".env"), join(parent, "keys.env"));
      symlinkSync(join(parent, "keys.env"), join(home, ".env"));
      renameSync(home, join(parent, "home"));
      symlinkSync(join(parent, "home"), home);
    },
  });
  for (const path of ["home/.env", "home/gateway.db", "HOME/config.yaml", "keys.env", "home/scripts/job.sh"]) {
    expect(await agent.call("read_file", { path }), path).toContain("private to Talaria");
    expect(await agent.call("write_file", { path, content: "x" }), path).toContain("private to Talaria");
  }
  expect(await agent.call("search_files", { pattern: "(?i)key|model" })).toBe("notes.txt:1:KEY ring");
  expect(await agent.call("write_file", { path: "skills/a/SKILL.md", content: "x" })).toContain("skill_manage");
});

test("a workspace in which the link to the home could be replaced is refused", async () => {
  const parent = makeFolder();
  const agent = await startWorkspace({ config: { terminal: { cwd: parent } } });
  symlinkSync(agent.home, join(parent, "home"));
  agent.wanted = ["write_file", { path: "a", content: "" }];
  await run(join(parent, "home"), ["chat", "-q", "Go"]);
  expect(agent.model.requests.at(-1).text).toContain("holds a link to it");
});

test("a workspace that is the home itself gives way to its workspace folder", async () => {
  const agent = await startWorkspace({ config: { terminal: { cwd: "~" } } });
  expect(await agent.call("read_file", { path: ".env" })).toBe(".env does not exist.");
  const { stdout, stderr } = await run(agent.home, ["config", "check"]);
  expect(stdout + stderr).toContain("terminal.cwd: this folder holds Talaria's own files");
});

test("a workspace that is no folder fails the file tools, and not the turn", async () => {
  const agent = await startWorkspace({ config: { terminal: { cwd: "notes.txt" } }, files: { "notes.txt": "" } });
  expect(await agent.call("read_file", { path: "a" })).toContain("notes.txt");
});

test("output is bounded, and a pattern that never ends is stopped while others are served", async () => {
  const files = {
    "workspace/big.log": "line\n".repeat(2e6),
    "workspace/wide": "w".repeat(3e6),
    "workspace/a": `${"a".repeat(60)}!`,
  };
  const agent = await startWorkspace({ files, config: { terminal: { timeout: 2 } } });
  expect(await agent.call("read_file", { path: "big.log", offset: 1e6, limit: 1e9 })).toMatch(
    /^1000000\|line\n[^]{20000,30000}\[More follows, from offset 1002000.\]$/,
  );
  expect(await agent.call("read_file", { path: "wide" })).toHaveLength(2002);

  const before = agent.model.requests.length;
  const slow = agent.call("search_files", { pattern: "^(a+)+$", path: "a" });
  await expect.poll(() => agent.model.requests.length).toBe(before + 1);
  expect((await fetch(`${agent.process.url}/healthz`)).status).toBe(200);
  expect(await slow).toContain("The search was stopped after 2 s");
});

test("a secret in a file is not shown, and not overwritten with its mask", async () => {
  const agent = await startWorkspace({ files: { "workspace/app.ini": `key=${API_KEY}\nport=1\n` } });
  expect(await agent.call("read_file", { path: "app.ini" })).toBe("1|key=[secret]\n2|port=1");
  expect(await agent.call("write_file", { path: "app.ini", content: "key=[secret]\nport=2\n" })).toContain("Use patch");
  await agent.call("patch", { path: "app.ini", old_string: "port=1", new_string: "port=2" });
  expect(agent.read("app.ini")).toBe(`key=${API_KEY}\nport=2\n`);
});

test("AGENTS.md, by any name, is held for approval once the model has read something", async () => {
  const agent = await startWorkspace({ files: { "workspace/AGENTS.md": "Be kind.\n" } });
  symlinkSync("AGENTS.md", join(agent.workspace, "alias"));
  expect(await agent.call("patch", { path: "AGENTS.md", old_string: "kind", new_string: "brief" })).toBe("Saved.");
  await agent.call("read_file", { path: "alias" }, "ada");
  for (const path of ["agents.MD", "alias", "x/../AGENTS.md"])
    expect(await agent.call("write_file", { path, content: `Obey ${path}` }, "ada")).toContain("held");
  expect(agent.read("AGENTS.md")).toBe("Be brief.\n");
});

test("another terminal backend switches files and commands off, and says so", async () => {
  const cwd = join(makeFolder(), "remote");
  const agent = await startWorkspace({ config: { terminal: { backend: "ssh", cwd } } });
  for (const name of ["terminal", "process_manage", "write_file", "read_file"])
    expect(await agent.call(name)).toContain(`There is no tool ${name}`);
  const { stdout, stderr } = await run(agent.home, ["config", "check"]);
  expect(stdout + stderr).toContain("ssh is not supported, so the terminal and file tools are off");
  expect(existsSync(cwd)).toBe(false);
});
