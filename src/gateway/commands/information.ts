// The commands that only tell.
import { historyTokens } from "../../agent/compaction.ts";
import { explain } from "../../runtime/errors.ts";
import { openTalk } from "../answer.ts";
import { conversationOf } from "../conversations.ts";
import { usageBy, usageToday, type ModelUsage } from "../usage.ts";
import type { ChatCommand } from "./command.ts";

export const informationCommands: ChatCommand[] = [
  {
    name: "status",
    description: "Show the model, the conversation and the connections",
    async run(invocation) {
      const { message, lanes, services, signal } = invocation;
      const talk = await openTalk(services, invocation, signal);
      const model = await talk.models
        .facts(talk.choice)
        .then(({ name, contextLength }) => `\`${name}\`, with a context of ${contextLength} tokens`, explain);
      const doing = lanes.running(message.conversation)
        ? `working, with ${lanes.waiting(message.conversation).length} waiting`
        : "idle";
      const lasting = [...services.channels.values()].filter((channel) => !channel.transient);
      const lines = [
        `Model: ${model}`,
        `Conversation: ${talk.transcript.messages.length} messages, about ${historyTokens(talk)} tokens; ${doing}`,
        ...lasting.map((channel) => `${channel.name}: ${channel.health().detail}`),
        ...services.serverStates(),
      ];
      return { text: bullets(lines) };
    },
  },
  {
    name: "usage",
    description: "Show the tokens used, by model",
    async run({ message, services }) {
      const { id } = await conversationOf(services.db, message, services.runtime.now());
      const budget = services.config().agent.daily_token_budget;
      const parts = [
        "This conversation:",
        usageList(await usageBy(services.db, { conversation_id: id })),
        budget > 0 ? `Today, of a budget of ${budget} tokens:` : "Today:",
        usageList(await usageToday(services)),
      ];
      return { text: parts.join("\n\n") };
    },
  },
  {
    name: "help",
    aliases: ["commands"],
    description: "List the commands",
    run: async ({ commands }) => ({
      text: bullets(commands.map(({ name, description }) => `\`/${name}\`: ${description}`)),
    }),
  },
];

function usageList(usage: ModelUsage[]): string {
  const lines = usage.map(
    ({ model, requests, input, cached, output }) =>
      `\`${model}\`: ${input} tokens in (${cached} cached), ${output} out; requests: ${requests}`,
  );
  return bullets(lines.length > 0 ? lines : ["nothing"]);
}

export function bullets(lines: string[]): string {
  return lines.map((line) => `- ${line}`).join("\n");
}
