// Jobs as the gateway sees them: a tool, and one more channel. The rest loads in the background, after start-up.
import type { Tool } from "../agent/tool.ts";
import type { Channel, Reception } from "../gateway/channel.ts";
import type { Feature, FeatureParts } from "../gateway/feature.ts";
import { explain } from "../runtime/errors.ts";
import { backoff, sleep } from "../runtime/time.ts";
import { CRON } from "./job.ts";
import type { CronStore } from "./schema.ts";
import type { CronService } from "./service.ts";

const AFTER_START_MS = 50;
const names = { type: "array", items: { type: "string" } };

const SCHEMA: Tool["schema"] = {
  name: "cronjob",
  description:
    "Schedule reminders and recurring work. A run starts with no memory of this chat, so its prompt must stand " +
    "alone. Its answer is delivered. Tell the person the next run that comes back.",
  parameters: {
    type: "object",
    properties: {
      action: { type: "string", enum: ["create", "list", "update", "pause", "resume", "remove", "run"] },
      job_id: { type: "string", description: "Id or name" },
      schedule: {
        type: "string",
        description: 'Local time. Once: "in 30m", "2027-06-01T07:12". Recurring: "every 2h", "0 9 * * 1-5"',
      },
      prompt: { type: "string" },
      no_agent: { type: "boolean", description: "Send the prompt as is, with no model. Best for reminders" },
      name: { type: "string" },
      deliver: { type: "string", description: "Default: this chat. Or local, discord, discord:<chat id>" },
      repeat: { type: "integer", description: "Runs in all" },
      timezone: { type: "string", description: "IANA, if not the local one" },
      skills: names,
      enabled_toolsets: names,
      script: { type: "string", description: "A file of the owner's scripts/. Its output joins the prompt" },
      continuity: { type: "boolean", description: "Show each run the last one's output" },
    },
    required: ["action"],
  },
};

export function cronFeature(parts: FeatureParts): Feature {
  let opened: Promise<CronStore> | undefined;

  function store(): Promise<CronStore> {
    const options = parts.isService ? { onDamaged: parts.notices.notify } : {};
    opened ??= import("./schema.ts").then(({ openCronStore }) => openCronStore(parts.runtime, options));
    opened.catch(() => (opened = undefined));
    return opened;
  }

  const cronjob: Tool = {
    schema: SCHEMA,
    aliases: ["cronjob_manage"],
    readOnly: false,
    verdict: "allow",
    run: async (args, context) => await (await import("./tool.ts")).callTool(parts, await store(), args, context),
  };
  return {
    toolsets: { cronjob: () => [cronjob] },
    channels: parts.isService ? [cronChannel(parts, store)] : [],
    close: async () => await (await opened)?.close(),
  };
}

function cronChannel(parts: FeatureParts, store: () => Promise<CronStore>): Channel {
  const { promise: loaded, resolve } = Promise.withResolvers<CronService>();
  const closing = new AbortController();
  let service: CronService | undefined;

  async function load(reception: Reception): Promise<void> {
    await sleep(AFTER_START_MS, closing.signal);
    for (let failures = 1; !service; failures++) {
      try {
        service = await (await import("./service.ts")).startService(parts, await store(), reception);
      } catch (error) {
        if (failures === 1) reception.notify(`No job can run until this is mended: ${explain(error)}`);
        await sleep(backoff(failures, 1000, 60_000), closing.signal);
      }
    }
    if (closing.signal.aborted) await service.close();
    else resolve(service);
  }

  return {
    name: CRON,
    // Only closing makes it fail.
    start: async (reception) => void load(reception).catch(() => {}),
    send: async (delivery) => await (await loaded).send(delivery),
    watch(...turn) {
      const view = loaded.then(({ watch }) => watch(...turn));
      return {
        show: (event) => void view.then((ready) => ready.show(event)),
        end: async (outcome) => await (await view).end(outcome),
      };
    },
    health: () => service?.health() ?? { ok: false, detail: "starting" },
    pause() {
      closing.abort();
      service?.pause();
    },
    close: async () => await service?.close(),
  };
}
