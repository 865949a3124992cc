import { expect, test } from "vitest";
import { calls } from "../fakes/model.ts";
import { startAgent } from "../support/agent.ts";

test("the to-do list outlasts a summary and a restart, and ends with its conversation", async () => {
  let next;
  const agent = await startAgent(
    ({ tools, last, text }) => (tools.length === 0 ? "A summary." : last.role === "tool" ? text : calls(...next)),
    { withDiscord: false },
  );
  const call = (name, args, user) => {
    next = [name, args];
    return agent.ask("Go on. ".repeat(300), user);
  };
  await call("todo", {
    todos: [
      { id: 1, content: "Pack", status: "pending" },
      { id: "2", content: "Leave" },
    ],
  });
  const list = "1. [completed] Pack\n2. [pending] Leave";
  expect(await call("todo_list", { todos: [{ id: "1", status: "completed" }], merge: true })).toBe(list);
  expect(await call("todo", { todos: [{ id: "3" }], merge: true })).toContain("needs its content");

  await agent.ask("/compress");
  await agent.restart();
  expect(await call("todo", {})).toBe(list);
  expect(agent.model.requests.at(-1).messages[1].content).toContain(
    "A summary.\n\n[Still open on your todo list]\n2. [pending] Leave",
  );
  expect(await call("todo", {}, "someone else")).toBe("The list is empty.");
  await agent.ask("/new");
  expect(await call("todo", {})).toBe("The list is empty.");
});
