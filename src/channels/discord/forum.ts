// A forum holds posts, not messages, so a delivery to one opens a post. That request takes no nonce.
import { Routes } from "discord-api-types/v10";
import { shorten } from "../../runtime/text.ts";
import type { Context } from "./context.ts";
import type { Place, RawChannel } from "./directory.ts";
import { isAfter } from "./ids.ts";

/** A forum's last message is its newest post. */
export async function forumMark({ api }: Context, forum: string): Promise<string> {
  return (await api.get<RawChannel>(Routes.channel(forum))).last_message_id ?? "0";
}

/** Returns the id of a post titled from the first line. With `after`, one opened since that mark is taken as ours. */
export async function openPost(
  { api, directory }: Context,
  forum: Place,
  content: string,
  message: object,
  after: string | false,
): Promise<string> {
  const name = shorten(/[^\s#*_`>].*/.exec(content)?.[0].replace(/[*`]/g, "").trim() || "Talaria", 100);
  if (after) {
    const me = await directory.me();
    const { threads } = await api.get<{ threads: RawChannel[] }>(Routes.guildActiveThreads(forum.guild as string));
    const ours = threads.find((post) => post.parent_id === forum.id && post.owner_id === me && isAfter(post.id, after));
    if (ours) return directory.learn(ours).id;
  }
  return directory.learn(await api.request<RawChannel>("POST", Routes.threads(forum.id), { body: { name, message } }))
    .id;
}
