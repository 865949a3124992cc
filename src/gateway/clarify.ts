import type { Tool } from "../agent/tool.ts";

const MAX_CHOICES = 4;

export const clarify: Tool = {
  schema: {
    name: "clarify",
    description: "Ask the person a question and wait for the answer, when you cannot go on without it.",
    parameters: {
      type: "object",
      properties: {
        question: { type: "string" },
        choices: { type: "array", items: { type: "string" }, description: "Up to 4. They can also type an answer." },
      },
      required: ["question"],
    },
  },
  readOnly: true,
  verdict: "allow",
  async run({ question, choices }, { ask }) {
    if (typeof question !== "string" || question.trim() === "") return { text: "Give a question.", isError: true };
    if (!ask)
      return { text: "There is nobody to ask here. Choose what is safest, and say what you assumed.", isError: true };
    const offered = Array.isArray(choices)
      ? choices.filter((choice): choice is string => typeof choice === "string" && choice.trim() !== "")
      : [];
    if (offered.length > MAX_CHOICES) return { text: `Give at most ${MAX_CHOICES} choices.`, isError: true };
    const answer = await ask(question, offered);
    return { text: answer === undefined ? "No answer came in time." : `They answered: ${answer}` };
  },
};
