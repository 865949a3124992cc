import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder } from "../support/talaria.ts";
import { startObedient } from "./support.ts";

const skill = (name, description, body = `Steps of ${name}.`, more = "") =>
  `---\nname: ${name}\ndescription: ${description}\n${more}---\n${body}\n`;

test("skills are listed by name, read on demand and called with a slash", async () => {
  const external = makeFolder({ "brew/SKILL.md": skill("brew", "Make tea") });
  const settings = "metadata:\n  hermes:\n    config: [{ key: deploy.host, default: none }]\n";
  const agent = await startObedient({
    withDiscord: true,
    config: { skills: { external_dirs: [external], disabled: ["old"], config: { deploy: { host: "atlas" } } } },
    files: {
      "skills/ops/deploy/SKILL.md": skill(
        "deploy",
        ">\n  Ship a\n  release",
        "Run ${HERMES_SKILL_DIR}/go.sh",
        settings,
      ),
      "skills/ops/deploy/references/hosts.md": "Atlas and Borea",
      "skills/plan/skill.md": `\uFEFF${skill("Plan Week", "Use when: it is Sunday").replaceAll("\n", "\r\n")}`,
      "skills/old/SKILL.md": skill("old", "Switched off"),
      "skills/win/SKILL.md": skill("win", "Elsewhere", "x", "platforms: [windows]\n"),
      "skills/paint/SKILL.md": skill("paint", "Draw", "x", "metadata: { hermes: { requires_tools: [draw] } }\n"),
      "skills/.archive/gone/SKILL.md": skill("gone", "Archived"),
      "skills/binary/SKILL.md": new Uint8Array([0, 1, 2]),
    },
  });
  const prompt = await agent.prompt();
  expect(prompt).toMatch(/first\n- brew: Make tea\n- deploy: Ship a release\n- plan-week: Use when: it is Sunday$/);
  expect(await agent.call("skills_list", { category: "ops" })).toBe("Result: - deploy: Ship a release");

  const folder = join(agent.home, "skills/ops/deploy");
  const viewed = await agent.call("skill_view", { name: "ops/deploy" });
  for (const part of [`Run ${folder}/go.sh`, 'deploy.host: "atlas"', "references/hosts.md"])
    expect(viewed).toContain(part);
  expect(await agent.call("skill_view", { name: "deploy", file_path: "references/hosts.md" })).toContain("Borea");
  expect(await agent.call("skill_view", { name: "deplay" })).toContain("Did you mean deploy?");
  symlinkSync(agent.home, join(folder, "link"));
  for (const file_path of ["../../../.env", join(agent.home, ".env"), "link/.env"])
    expect(await agent.call("skill_view", { name: "deploy", file_path })).toContain("outside the skill");
  expect(await agent.call("skill_manage", { action: "delete", name: "brew" })).toContain("read-only");

  const sent = () => agent.model.requests.at(-1).text;
  await agent.ask("/plan_week /brew for two");
  expect(sent()).toMatch(/Steps of Plan Week\.[^]*Steps of brew\.[^]*\n\nfor two\n/);
  await agent.ask("/brew/pot is a path");
  expect(sent()).toMatch(/^\/brew\/pot is a path/);
  expect((await agent.next(() => agent.discord.slash("skill", "brew green"))).content).toBe("Noted.");
  expect(sent()).toMatch(/Steps of brew\.[^]*green/);
  expect(await agent.ask("/skills")).toContain("- brew: Make tea");

  const listed = await agent.cli("skills", "--json");
  expect(listed.json().map(({ name }) => name)).toEqual(["brew", "deploy", "paint", "plan-week"]);
  expect(listed.stderr).toMatch(/binary is left out.*not a text file/);
});

test("the prompt stays small with a thousand skills, and any of them can be found", async () => {
  const many = Array.from({ length: 1000 }, (_, n) => [`skills/s${n}/SKILL.md`, skill(`s${n}`, `Handles topic${n}`)]);
  const agent = await startObedient({ files: Object.fromEntries(many) });
  const prompt = await agent.prompt();
  expect(prompt.length).toBeLessThan(3000);
  expect(prompt).toContain("1000 in all");
  expect(await agent.call("skills_list", { query: "topic987" })).toBe("Result: - s987: Handles topic987");
  expect(await agent.call("skills_list", {})).toContain("960 more");
});

test("the agent creates, changes and deletes a skill, and each step can be undone", async () => {
  const agent = await startObedient();
  const manage = (action, args) => agent.call("skill_manage", { action, name: "tidy", ...args });
  const content = skill("tidy", "Clear the desk", "Sort. Then sort.");
  const main = "skills/home/tidy/SKILL.md";
  expect(await manage("create", { name: "../tidy", content })).toContain("lower-case");
  expect(await manage("create", { content: "No front matter" })).toContain("must have this form");
  expect(await manage("create", { content, category: "home" })).toContain("Saved");
  expect(await manage("create", { content })).toContain("already");
  expect(await manage("patch", { old_string: "ort", new_string: "ing" })).toContain("2 times");
  expect(await manage("patch", { old_string: "name: tidy", new_string: "" })).toContain("must have this form");
  await manage("patch", { old_string: "Then sort", new_string: "Pay $& more" });
  expect(agent.file(main)).toContain("Sort. Pay $& more.");
  expect(await manage("write_file", { file_path: "../../../SOUL.md", content: "x" })).toContain("outside");
  await manage("write_file", { file_path: "references/drawers.md", file_content: "Three" });
  await manage("delete");
  expect(await agent.prompt()).not.toContain("tidy");

  await agent.cli("memory", "undo");
  expect(agent.file("skills/home/tidy/references/drawers.md")).toBe("Three");
  await agent.cli("memory", "undo", "2");
  expect(agent.file(main)).toBe(content);
  await agent.cli("memory", "undo", "1");
  expect(await agent.prompt()).not.toContain("tidy");
});
