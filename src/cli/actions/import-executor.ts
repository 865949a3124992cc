import { hasFailed } from "../../hub/admin/apply.ts";
import { importExecutor } from "../../hub/executor/import.ts";
import { badUsage, print, printJson, say } from "../output.ts";
import { withHub } from "../with-hub.ts";
import { reporter } from "./hub-integrations.ts";

export const run = withHub(async (hub, command) => {
  const [url] = command.processedArgs as [string];
  const { apiKey = hub.runtime.env.EXECUTOR_API_KEY, json } = command.opts<{ apiKey?: string; json?: boolean }>();
  if (!apiKey?.trim()) throw badUsage("An API key of Executor is needed.", "Set EXECUTOR_API_KEY, or pass --api-key.");
  hub.runtime.secrets.add(apiKey);

  say("Reading Executor…");
  const imported = await importExecutor(hub, url, apiKey.trim());
  const steps = [
    ...imported.secrets.map((name) => `  talaria hub secret set ${name}`),
    ...imported.logins.map((name) => `  talaria hub login ${name}`),
  ];
  // One that only waits for a secret or a login is among the steps.
  imported.integrations.filter((each) => !each.failure || hasFailed(each)).forEach(reporter(json));
  if (json) return printJson(imported);

  for (const note of imported.notes) say(`note: ${note}`);
  print(`Added integrations: ${imported.integrations.map(({ name }) => name).join(", ") || "none"}.`);
  print(`Added toolkits: ${imported.toolkits.join(", ") || "none"}.`);
  if (steps.length > 0) print(["Executor gives no secret or login back. Enter these again:", ...steps].join("\n"));
});
