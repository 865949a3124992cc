import { createHash } from "node:crypto";
import { ApplicationCommandOptionType, ApplicationCommandType, Routes } from "discord-api-types/v10";
import { shorten } from "../../runtime/text.ts";
import type { Context } from "./context.ts";

const KEY = "discord:commands";
const MAX_COMMANDS = 100;
const DESCRIPTION_LENGTH = 100;

/** Registers the gateway's commands in one bulk overwrite, and only when they differ from the last one. */
export async function syncCommands({ api, reception, settings }: Context, applicationId: string): Promise<void> {
  if (!settings().slash_commands) return;
  const body = reception.commands.slice(0, MAX_COMMANDS).map(({ name, description, argument }) => ({
    type: ApplicationCommandType.ChatInput,
    name,
    description: shorten(description, DESCRIPTION_LENGTH),
    options: argument
      ? [
          {
            type: ApplicationCommandOptionType.String,
            name: "text",
            description: shorten(argument, DESCRIPTION_LENGTH),
          },
        ]
      : [],
  }));
  const hash = createHash("sha256")
    .update(JSON.stringify([applicationId, body]))
    .digest("hex");
  if ((await reception.state.get(KEY)) === hash) return;
  await api.request("PUT", Routes.applicationCommands(applicationId), { body });
  await reception.state.set(KEY, hash);
}
