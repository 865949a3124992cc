import { cronFeature } from "../cron/feature.ts";
import { clarify } from "../gateway/clarify.ts";
import type { Feature, FeatureParts } from "../gateway/feature.ts";
import { memoryFeature } from "../gateway/memory-feature.ts";
import { webFeature } from "../gateway/web-feature.ts";
import { workspaceFeature } from "../gateway/workspace-feature.ts";

/** Every feature of the agent, in the order in which the model sees their tools. */
export async function openFeatures(parts: FeatureParts): Promise<Feature[]> {
  return [
    { toolsets: { clarify: () => [clarify] } },
    memoryFeature(parts),
    cronFeature(parts),
    workspaceFeature(parts),
    webFeature(parts),
    await discord(parts),
  ];
}

async function discord({ runtime, config, isService }: FeatureParts): Promise<Feature> {
  const first = config().channels.discord;
  if (!first || !isService) return {};
  const { createDiscordChannel } = await import("../channels/discord/channel.ts");
  // Once it is switched off in the settings, it admits nobody until the next start.
  const closed = { ...first, allow_from: [], allowed_roles: [], allow_all_users: false, allow_bots: "none" as const };
  return { channels: [createDiscordChannel(runtime, () => config().channels.discord ?? closed)] };
}
