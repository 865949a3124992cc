import type { APIUser } from "discord-api-types/v10";
import type { Incoming } from "../../gateway/channel.ts";
import type { Context } from "./context.ts";
import type { Place } from "./directory.ts";

export function personOf(user: APIUser): Incoming["from"] {
  return { id: user.id, name: user.global_name ?? user.username };
}

/** Which history a person joins in a place, under Hermes's names, and that place's own prompt and model. */
export function conversationOf(
  { settings }: Context,
  place: Place,
  user: APIUser,
): Pick<Incoming, "conversation" | "from" | "shared" | "room" | "prompt" | "model"> {
  const { name, group_sessions_per_user, thread_sessions_per_user, channel_prompts, channel_overrides } = settings();
  const inThread = place.kind === "thread";
  const shared = place.kind !== "dm" && !(inThread ? thread_sessions_per_user : group_sessions_per_user);
  const where = inThread ? `thread:${place.id}:${place.id}` : `group:${place.id}`;
  const path = place.kind === "dm" ? `dm:${place.id}` : shared ? where : `${where}:${user.id}`;

  const parent = place.parent ?? place.id;
  const { model, provider, system_prompt } = { ...channel_overrides[parent], ...channel_overrides[place.id] };
  const prompts = [system_prompt, channel_prompts[place.id] ?? channel_prompts[parent]].filter(Boolean);
  return {
    conversation: `agent:main:${name}:${path}`,
    from: personOf(user),
    shared,
    room: place.isPrivate ? undefined : place.parent,
    prompt: prompts.join("\n\n") || undefined,
    model: (model ?? provider) ? { model, provider } : undefined,
  };
}
