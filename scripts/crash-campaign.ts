// npm run crash [-- --kills 1000 --seed 1]
import { parseArgs } from "node:util";
import { runCampaign } from "../test/support/crash-campaign.ts";

const { values } = parseArgs({
  options: { kills: { type: "string", default: "1000" }, seed: { type: "string", default: "1" } },
});
const { faults, messages, effects, unknown } = await runCampaign({
  kills: Number(values.kills),
  seed: Number(values.seed),
  onProgress: (kills, asked) => kills % 50 === 0 && console.error(`${kills} kills, ${asked} messages`),
});
console.log(
  `${values.kills} kills, ${messages} messages, ${effects} calls with side effects, ${unknown} reported as unknown.`,
);
console.log(faults.join("\n") || "Nothing was lost or done twice.");
process.exitCode = faults.length > 0 ? 1 : 0;
