// The commands that change what the model is shown. None of them deletes anything from storage.
import { compact, historyTokens } from "../../agent/compaction.ts";
import { openTalk } from "../answer.ts";
import { conversationOf, lastTurn, undoFrom } from "../conversations.ts";
import { turnInstead, type ChatCommand } from "./command.ts";

export const historyCommands: ChatCommand[] = [
  {
    name: "new",
    aliases: ["reset"],
    description: "Start a new conversation",
    needs: "stop",
    run: async ({ message, services: { runtime } }) => ({
      text: "This is a new conversation.",
      async write(trx) {
        const { id } = await conversationOf(trx, message, runtime.now());
        await trx.updateTable("conversations").set({ ended_at: runtime.now() }).where("id", "=", id).execute();
      },
    }),
  },
  {
    name: "undo",
    description: "Forget the last message and its answer",
    needs: "stop",
    async run({ message, services: { db, runtime } }) {
      const conversation = await conversationOf(db, message, runtime.now());
      const last = await lastTurn(db, conversation);
      if (!last) return { text: "There is nothing to undo." };
      return {
        text: "I have forgotten the last exchange. Whatever tools did in it stays done.",
        write: (trx) => undoFrom(trx, conversation, last.firstSeq, runtime.now()),
      };
    },
  },
  {
    name: "retry",
    description: "Answer the last message again",
    needs: "stop",
    async run(invocation) {
      const { message, services } = invocation;
      const { db, inbox, runtime } = services;
      const conversation = await conversationOf(db, message, runtime.now());
      const last = await lastTurn(db, conversation);
      const original = last && (await inbox.find(last.key));
      if (!last || !original) return { text: "There is nothing to retry." };
      const { text, attachments, context } = original;
      const untrusted = original.untrusted || original.from.id !== message.from.id;
      return turnInstead(invocation, { text, attachments, context, untrusted }, (trx) =>
        undoFrom(trx, conversation, last.firstSeq, runtime.now()),
      );
    },
  },
  {
    name: "compress",
    description: "Summarise the conversation, to make room",
    argument: "What to keep most of",
    needs: "wait",
    async run(invocation) {
      const talk = await openTalk(invocation.services, invocation, invocation.signal);
      if (talk.transcript.messages.length === 0) return { text: "There is nothing to summarise." };
      const before = historyTokens(talk);
      await compact(talk, before * talk.config.compression.target_ratio, invocation.argument);
      return { text: `The conversation went from about ${before} tokens to about ${historyTokens(talk)}.` };
    },
  },
];
