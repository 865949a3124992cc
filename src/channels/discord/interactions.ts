// Slash commands and buttons. Discord wants a first response within three seconds, so that comes before any work.
import { InteractionType, MessageFlags, Routes } from "discord-api-types/v10";
import { InteractionResponseType as Respond, RESTJSONErrorCodes as Codes } from "discord-api-types/v10";
import type { APIChatInputApplicationCommandInteraction, APIInteraction, APIUser } from "discord-api-types/v10";
import type { APIMessage, APIMessageComponentInteraction } from "discord-api-types/v10";
import { isRefusal } from "./api.ts";
import { labelsOn, parseButton, recordOf } from "./buttons.ts";
import type { Context } from "./context.ts";
import { conversationOf, personOf } from "./conversation.ts";
import type { Place } from "./directory.ts";
import { admitsPerson, admitsPlace, logRefusal, mayRun } from "./gate.ts";
import { keyOf } from "./ids.ts";
import type { Lanes } from "./lanes.ts";

/** `arrivals` keeps a command behind the messages that were written before it. */
export async function onInteraction(context: Context, arrivals: Lanes, interaction: APIInteraction): Promise<void> {
  const user = interaction.member?.user ?? interaction.user;
  if (!user || !interaction.channel) return;
  // No command has suggestions, so there is nothing to show to anyone.
  if (interaction.type === InteractionType.ApplicationCommandAutocomplete) {
    await respond(context, interaction, Respond.ApplicationCommandAutocompleteResult, { choices: [] });
    return;
  }
  const place = context.directory.learn(interaction.channel, interaction.guild_id);
  const visitor = { user, chat: place.id, roles: interaction.member?.roles };
  const isAllowed = await admitsPerson(context, visitor);
  if (!isAllowed || !(await admitsPlace(context, place))) {
    logRefusal(context, visitor, isAllowed ? "place" : "person");
    return await refuse(
      context,
      interaction,
      isAllowed ? "I do not work in this channel." : "You may not use this bot.",
    );
  }
  if (interaction.type === InteractionType.MessageComponent) await onPress(context, arrivals, interaction, user, place);
  if (interaction.type === InteractionType.ApplicationCommand) {
    await onCommand(context, arrivals, interaction as APIChatInputApplicationCommandInteraction, user, place);
  }
}

async function onCommand(
  context: Context,
  arrivals: Lanes,
  interaction: APIChatInputApplicationCommandInteraction,
  user: APIUser,
  place: Place,
): Promise<void> {
  const { reception, settings } = context;
  const { id, token, application_id: application, data } = interaction;
  if (!mayRun(context, user, place, data.name))
    return await refuse(context, interaction, "That is for administrators.");
  const deferred = respond(context, interaction, Respond.DeferredChannelMessageWithSource);
  const values = (data.options ?? []).flatMap((option) => ("value" in option ? [option.value] : []));
  await arrivals.run(place.id, async () => {
    if (!(await deferred)) return;
    await reception.receive({
      ...conversationOf(context, place, user),
      key: keyOf(id),
      address: { channel: settings().name, chat: place.id, extra: { interaction: id, application, token } },
      text: [`/${data.name}`, ...values].join(" "),
      unattended: !mayRun(context, user, place, "approve"),
      untrusted: !mayRun(context, user, place, "approve"),
    });
  });
}

async function onPress(
  context: Context,
  arrivals: Lanes,
  interaction: APIMessageComponentInteraction,
  user: APIUser,
  place: Place,
): Promise<void> {
  const button = parseButton(interaction.data.custom_id);
  if (!button) return await refuse(context, interaction, "This button no longer does anything.");
  if (button.kind === "approval" && !mayRun(context, user, place, "approve")) {
    return await refuse(context, interaction, "That is for administrators.");
  }
  if (!(await respond(context, interaction, Respond.DeferredMessageUpdate))) return;
  // One press of a message at a time, so that a double click leaves the first one's record.
  await arrivals.run(interaction.message.id, async () => {
    const { api, reception } = context;
    const route = originalRoute(interaction.application_id, interaction.token);
    const by = personOf(user);
    const isSettled = (await reception.answer(button.question, button.choice, by)) === "settled";
    const message = isSettled ? interaction.message : await api.get<APIMessage>(route);
    const answer = labelsOn(message, button.question)[button.choice];
    if (answer === undefined) return;
    const body = recordOf(isSettled ? { kind: button.kind, answer, by: by.name } : undefined);
    await api.request("PATCH", route, { body });
  });
}

export function originalRoute(application: string, token: string): string {
  return `${Routes.webhook(application, token)}/messages/@original`;
}

/** False if Discord has already told the person that it failed, in which case they will try again. */
async function respond(
  { api }: Context,
  { id, token }: APIInteraction,
  type: Respond,
  data?: object,
): Promise<boolean> {
  try {
    await api.request("POST", Routes.interactionCallback(id, token), { body: { type, data } });
    return true;
  } catch (error) {
    return !isRefusal(error, Codes.UnknownInteraction);
  }
}

async function refuse(context: Context, interaction: APIInteraction, content: string): Promise<void> {
  const data = { content, flags: MessageFlags.Ephemeral, allowed_mentions: { parse: [] } };
  await respond(context, interaction, Respond.ChannelMessageWithSource, data);
}
