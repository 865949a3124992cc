// What `/memory`, `/skills` and `/skill` do.
import { joinEntries, notebooks, readEntries, usageOf } from "../../agent/memory/entries.ts";
import { findSkills, requireSkill } from "../../agent/skills/catalog.ts";
import { skillLine } from "../../agent/skills/load.ts";
import { hasToolset } from "../../agent/toolsets.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { callerOf } from "../person.ts";
import { describeWrite } from "../writes/describe.ts";
import { Ledger, type WriteReport } from "../writes/ledger.ts";
import { turnInstead, type Done, type Invocation } from "./command.ts";

const LOG_LENGTH = 10;
const MAX_SKILLS_LISTED = 50;

export async function memory(invocation: Invocation): Promise<Done> {
  const { message, argument, services, resumed } = invocation;
  if (message.unattended) {
    throw new TalariaError("not_allowed", "That is for someone who can approve actions.", {
      hint: "On the server, use: talaria memory",
    });
  }
  const ledger = new Ledger(services);
  const by = callerOf(message);
  const [, action, number] = /^([a-z]*)\s*(\d{1,9})?$/.exec(argument.toLowerCase()) ?? [];
  const id = number === undefined ? undefined : Number(number);
  const listed = (writes: WriteReport[]): string =>
    writes.map((write) => literal(describeWrite(write, services.config().timezone))).join("\n");

  if (action === "" || action === "show") return { text: shownMemory(invocation) };
  if (action === "log") return { text: listed(await ledger.list(LOG_LENGTH)) || "Nothing has been written yet." };
  if (action === "held" || action === "pending") return { text: listed(await ledger.held()) || "No write is held." };
  if (action === "undo") {
    // Run again after a restart, it could undo the write before it too.
    if (resumed && id === undefined) return { text: "Talaria restarted. See `/memory log`, and ask again if need be." };
    return { text: `Write ${await ledger.undo(id, by)} is undone.` };
  }
  if ((action === "approve" || action === "reject") && id !== undefined) {
    await ledger[action](id, by);
    return { text: `Write ${id} is ${action === "approve" ? "saved" : "rejected"}.` };
  }
  throw new TalariaError("bad_usage", "After `/memory` come `log`, `held`, `approve N`, `reject N` or `undo [N]`.");
}

function shownMemory({ services: { runtime, config } }: Invocation): string {
  const shown = notebooks(runtime.home, config()).map(({ path, title, limit }) => {
    const entries = readEntries(path);
    return `${title} (${usageOf(entries, limit)})\n${literal(joinEntries(entries) || "Nothing yet.")}`;
  });
  return shown.join("\n") || "Memory is switched off.";
}

/** A code block that its text cannot end. */
function literal(text: string): string {
  return `\`\`\`\n${text.replace(/`(?=`)/g, "`\u200B")}\n\`\`\``;
}

export async function skill(invocation: Invocation): Promise<Done> {
  const { message, argument, commands, services } = invocation;
  const config = services.config();
  const skills = hasToolset(config, message.address.channel, "skills")
    ? findSkills(services.runtime, config).skills
    : [];
  const [, typed, rest = ""] = /^(\S+)(.*)$/s.exec(argument) ?? [];
  if (typed === undefined) {
    const lines = skills.slice(0, MAX_SKILLS_LISTED).map((each) => skillLine(each, 100));
    if (skills.length > lines.length) lines.push(`\`talaria skills\` lists all ${skills.length}.`);
    return { text: lines.join("\n") || "There are no skills yet." };
  }
  const { name } = requireSkill(skills, typed);
  const text = `/${name}${rest}`;
  if (commands.some((command) => command.name === name || command.aliases?.includes(name)))
    throw new TalariaError("bad_usage", `/${name} is a command.`, {
      hint: "Ask for that skill in words, or rename it.",
    });
  return turnInstead(invocation, { text });
}
