// Wires the parts of the Discord channel together, and routes Discord's events to them.
import { GatewayDispatchEvents as Event, type GatewayDispatchPayload } from "discord-api-types/v10";
import type { DiscordSettings } from "../../config/discord.ts";
import type { Channel, Reception } from "../../gateway/channel.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { within } from "../../runtime/time.ts";
import { Api } from "./api.ts";
import { CatchUp } from "./catch-up.ts";
import { Connection } from "./connection.ts";
import type { Context } from "./context.ts";
import { Cursors } from "./cursors.ts";
import { Deliverer } from "./deliver.ts";
import { Directory } from "./directory.ts";
import { Drafts } from "./drafts.ts";
import { onEdit } from "./edits.ts";
import { keyOf } from "./ids.ts";
import { Intake } from "./intake.ts";
import { onInteraction } from "./interactions.ts";
import { Poster } from "./poster.ts";
import { Reactions, WORKING } from "./reactions.ts";
import { syncCommands } from "./slash-commands.ts";
import { watchTurn } from "./turn-view.ts";

export type Bot = Required<
  Pick<Channel, "send" | "watch" | "acknowledge" | "closeQuestion" | "health" | "reload" | "pause" | "close">
>;

const DRAIN_MS = 500;

export async function startBot(runtime: Runtime, settings: () => DiscordSettings, reception: Reception): Promise<Bot> {
  const closing = new AbortController();
  const { signal: closed } = closing;
  const api = new Api(settings, runtime.log, closed);
  const context: Context = { runtime, settings, reception, api, closed, directory: new Directory(api, runtime) };
  const poster = new Poster(context);
  const stage = { poster, drafts: await Drafts.load(context, poster), reactions: new Reactions(context) };
  const deliverer = new Deliverer(context, poster, stage.drafts);
  const cursors = await Cursors.load(context);
  const intake = new Intake(context);
  const catchUp = new CatchUp(context, intake, cursors);
  let syncing: Promise<void> | undefined;

  function report(what: string): (error: unknown) => void {
    return (error) => {
      if (!closed.aborted) runtime.log.error({ error }, `${what} failed.`);
    };
  }

  async function onEvent({ t: type, d: data }: GatewayDispatchPayload): Promise<void> {
    switch (type) {
      case Event.GuildCreate: {
        const channels = [...(data.channels ?? []), ...(data.threads ?? [])];
        for (const channel of channels) context.directory.learn(channel, data.id);
        return await catchUp.survey(channels);
      }
      case Event.ChannelCreate:
      case Event.ChannelUpdate:
      case Event.ThreadCreate:
      case Event.ThreadUpdate:
        return void context.directory.learn(data);
      case Event.MessageCreate:
        poster.saw(data.channel_id, data.id);
        return await catchUp.onMessage(data);
      case Event.MessageUpdate:
        return await catchUp.lanes.run(data.channel_id, () => onEdit(context, intake, data));
      case Event.MessageDelete:
      case Event.MessageDeleteBulk:
        return await catchUp.lanes.run(data.channel_id, async () => {
          for (const id of "ids" in data ? data.ids : [data.id]) await reception.amend(keyOf(id), undefined);
        });
      case Event.InteractionCreate:
        return await onInteraction(context, catchUp.lanes, data);
      default:
    }
  }

  const connection = new Connection(context, {
    onEvent: (event) => void onEvent(event).catch(report(`Handling Discord's ${event.t}`)),
    onUp(applicationId, gap) {
      if (gap) catchUp.afterGap().catch(report("Catching up on Discord"));
      syncing ??= syncCommands(context, applicationId)
        .catch(report("Registering the slash commands"))
        .finally(() => (syncing = undefined));
    },
  });

  function pause(): Promise<void> {
    catchUp.stop();
    return connection.stop();
  }

  return {
    send: (delivery) => deliverer.send(delivery),
    watch: (message, replyId, resumed) => watchTurn(context, stage, message, replyId, resumed),
    acknowledge: ({ address }) => stage.reactions.set(address, WORKING),
    closeQuestion: (id, settlement) =>
      void deliverer.closeQuestion(id, settlement).catch(report("Closing a question's buttons")),
    health: () => connection.health(),
    reload: () => connection.reconsider(),
    pause: () => void pause(),
    async close() {
      await pause();
      await within(DRAIN_MS, Promise.all([catchUp, poster, stage.reactions].map(({ lanes }) => lanes.settled())));
      closing.abort();
      await cursors.save();
    },
  };
}
