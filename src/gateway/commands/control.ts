// The commands that steer the agent.
import { TalariaError } from "../../runtime/errors.ts";
import { choiceOf, conversationOf } from "../conversations.ts";
import { setHomeChat } from "../notices.ts";
import { callerOf } from "../person.ts";
import type { ChatCommand, Done, Invocation } from "./command.ts";

export const controlCommands: ChatCommand[] = [
  {
    name: "stop",
    description: "Stop the running turn and its background processes",
    async run({ message, seq, lanes, services }) {
      const running = lanes.running(message.conversation);
      const ended = services.stopBackground(message.conversation);
      const isRunning = running !== undefined && running.seq <= seq;
      if (!isRunning && ended === 0) return { text: "Nothing is running." };
      const waiting = lanes.waiting(message.conversation).length;
      if (isRunning) lanes.stop(message.conversation);
      const facts = [
        "Stopped.",
        ended > 0 && `Background processes ended: ${ended}.`,
        waiting > 0 && `Messages that were waiting come next: ${waiting}.`,
      ];
      return { text: facts.filter(Boolean).join(" ") };
    },
  },
  {
    name: "approve",
    description: "Allow the action that waits for approval",
    argument: "always, to be asked no more about this tool",
    run: (invocation) => decide(invocation, invocation.argument.toLowerCase() === "always" ? "always" : "once"),
  },
  {
    name: "deny",
    description: "Refuse the action that waits for approval",
    run: (invocation) => decide(invocation, "deny"),
  },
  {
    name: "revoke",
    description: "List the tools that you always allow, or take one back",
    argument: "A tool, or all",
    async run({ message, argument, services: { db } }) {
      const caller = callerOf(message);
      const grants = await db
        .selectFrom("grants")
        .select("tool")
        .where("caller", "=", caller)
        .orderBy("tool")
        .execute();
      const tools = grants.map(({ tool }) => tool);
      const revoked = argument === "all" ? tools : tools.filter((tool) => tool === argument);
      if (revoked.length === 0) {
        return {
          text: `Always allowed: ${tools.map((tool) => `\`${tool}\``).join(", ") || "nothing"}.`,
        };
      }
      return {
        text: `I will ask again before using ${revoked.map((tool) => `\`${tool}\``).join(", ")}.`,
        write: async (trx) =>
          void (await trx.deleteFrom("grants").where("caller", "=", caller).where("tool", "in", revoked).execute()),
      };
    },
  },
  {
    name: "model",
    description: "Show the model, or change it for this conversation",
    argument: "A model, provider:model, or default",
    async run({ message, argument, services: { db, models, runtime } }) {
      const conversation = await conversationOf(db, message, runtime.now());
      if (argument === "")
        return { text: `The model is \`${(await models.facts(choiceOf(conversation, message))).name}\`.` };
      if (/\s--global$/.test(argument)) {
        throw new TalariaError("bad_usage", "A chat cannot change the model for everyone.", {
          hint: "Set model.default in config.yaml.",
        });
      }
      const choice = argument === "default" ? undefined : models.parseChoice(argument);
      const { name } = await models.facts(choice ?? message.model);
      const model = choice ? JSON.stringify(choice) : null;
      return {
        text: `This conversation now uses \`${name}\`.`,
        write: async (trx) =>
          void (await trx.updateTable("conversations").set({ model }).where("id", "=", conversation.id).execute()),
      };
    },
  },
  {
    name: "sethome",
    aliases: ["set-home"],
    description: "Make this the chat for what Talaria sends unasked",
    async run({ message, services: { channels } }) {
      if (channels.get(message.address.channel)?.transient)
        return { text: "Only a lasting chat, such as a Discord channel, can be home." };
      return { text: "This is now the home chat.", write: (trx) => setHomeChat(trx, message.address) };
    },
  },
];

async function decide(invocation: Invocation, wanted: "once" | "always" | "deny"): Promise<Done> {
  const {
    message,
    services: { questions },
  } = invocation;
  // Run again after a restart, it could decide the next approval too.
  const question = invocation.resumed ? undefined : await questions.openFor(invocation);
  const decision = question?.choices.includes(wanted) ? wanted : "once";
  const settled = question?.kind === "approval" && (await questions.settle(question.id, decision, message.from));
  if (!settled)
    return {
      text: invocation.resumed
        ? "Talaria restarted. If I am still waiting, answer again."
        : "Nothing is waiting for approval.",
    };
  return { text: { once: "Approved.", always: "Approved, now and from now on.", deny: "Refused." }[decision] };
}
