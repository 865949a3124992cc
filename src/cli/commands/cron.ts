import { InvalidArgumentError, type Command } from "commander";
import { lazy } from "./action.ts";

const JOB = "the job's id or name";

export function addCronCommands(program: Command): void {
  const jobs = (): Promise<typeof import("../actions/cron.ts")> => import("../actions/cron.ts");
  const runs = (): Promise<typeof import("../actions/cron-runs.ts")> => import("../actions/cron-runs.ts");
  const cron = program.command("cron").description("jobs that run at set times");
  const about = (name: string, description: string): Command =>
    cron.command(name).description(description).argument("<job>", JOB);

  cron
    .command("list", { isDefault: true })
    .description("list the jobs, the soonest first")
    .option("--all", "completed ones too")
    .option("--json", "print JSON")
    .action(lazy(jobs, "list"));
  jobOptions(cron.command("create").alias("add"))
    .description("make a job")
    .argument(
      "<schedule>",
      '"in 30m", "tomorrow at 7", "2027-06-01T07:12", "every 2h", "weekdays at 7:30" or "0 9 * * 1-5"',
    )
    .argument("[prompt]", "what to do, or with --no-agent what to say")
    .option("--paused", "do not schedule it yet")
    .action(lazy(jobs, "create"));
  jobOptions(about("edit", "change a job; an empty value clears a setting").option("--agent", "ask a model again"))
    .option("--schedule <schedule>")
    .option("--prompt <text>")
    .option("--add-skill <name>", "may be repeated", collect)
    .option("--remove-skill <name>", "may be repeated", collect)
    .option("--clear-skills")
    .option("--revoke", "take back the tools that it is always allowed")
    .action(lazy(jobs, "edit"));
  about("pause", "keep a job from running").action(lazy(jobs, "pause"));
  about("resume", "schedule a job again, from now on").action(lazy(jobs, "resume"));
  about("remove", "remove a job").aliases(["rm", "delete"]).action(lazy(jobs, "remove"));
  about("run", "have the gateway run a job now, and print its output")
    .option("--no-wait", "do not wait for it")
    .action(lazy(runs, "run"));
  cron
    .command("runs")
    .description("list past runs, the newest first")
    .argument("[job]", JOB)
    .option("--limit <number>", "how many", parseCount, 20)
    .option("--json", "print JSON, with each whole output")
    .action(lazy(runs, "history"));

  program
    .command("send")
    .description("have the gateway post a message, with no model")
    .argument("[text]", "the message (default: stdin)")
    .option("-t, --to <targets>", "discord, discord:<channel id> or all", "all")
    .action(lazy(runs, "send"));
}

function jobOptions(command: Command): Command {
  return command
    .option("--name <name>")
    .option("--deliver <targets>", "local, discord, discord:<channel id> or all (default: the home chat)")
    .option("--failure-deliver <targets>", "where failures and misses go instead")
    .option("--no-agent", "ask no model: send the script's output, or else the prompt itself")
    .option("--script <file>", "a file in the home's scripts folder, whose output joins the prompt")
    .option("--skill <name>", "a skill to load; may be repeated", collect)
    .option("--toolsets <names>", "only these toolsets and MCP servers, separated by commas")
    .option("--model <name>")
    .option("--provider <name>")
    .option("--repeat <number>", "runs in all; 0 is for ever", parseCount)
    .option("--timezone <zone>", "an IANA zone (default: the timezone setting, else this machine's)")
    .option("--grace <duration>", "how late it may still run, such as 10m")
    .option("--continuity", "show each run the last one's output")
    .option("--no-continuity")
    .option("--json", "print JSON");
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function parseCount(value: string): number {
  if (!/^\d{1,9}$/.test(value)) throw new InvalidArgumentError("Give a whole number.");
  return Number(value);
}
