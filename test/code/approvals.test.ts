import { expect, onTestFinished, test } from "vitest";
import { startFixtures } from "../fakes/fixtures/index.ts";
import { REVISIONS, textOf } from "../support/hub.ts";
import { startScripting } from "./support.ts";

const SEND_ERASE_SEND = `
  console.log("begun");
  await tools.errands.send({ text: "before" });
  const { data, error } = await tools.errands.erase({ text: "old" });
  await tools.errands.send({ text: "after" });
  return data?.content[0].text ?? error.code;`;
const ONCE_EACH = ["send before", "erase old", "send after"];
const COMPLETED = { status: "completed", result: "erase done: old", logs: ["[log] begun"] };

const allow = () => ({ action: "accept", content: { decision: "once" } });

/** An `elicit` that never answers. `asked` resolves to the id of the first approval. */
function silence() {
  const { promise: asked, resolve } = Promise.withResolvers();
  return { asked, elicit: (request) => (resolve(request._meta["talaria/approval"].id), new Promise(() => {})) };
}

test.each(REVISIONS)("a client of %s is asked by elicitation, once for each call", async (revision) => {
  const rig = await startScripting();
  const asked = [];
  const elicit = ({ message }) => (asked.push(message), message.includes("keep") ? { action: "decline" } : allow());
  const client = await rig.connect({ revision, elicit });

  expect(await client.execute(SEND_ERASE_SEND)).toEqual(COMPLETED);
  expect(await client.execute(SEND_ERASE_SEND)).toEqual(COMPLETED);
  const { result } = await client.execute(`
    const calls = ["twin", "keep", "twin"].map((text) => tools.errands.erase({ text }));
    return (await Promise.allSettled(calls)).map(({ value, reason }) => value?.ok ?? reason.message);`);

  expect(result).toEqual([true, expect.stringContaining("denied"), true]);
  expect(rig.made()).toEqual([...ONCE_EACH, ...ONCE_EACH, "erase twin", "erase twin"]);
  expect(asked).toHaveLength(5);
});

test("a paused script goes on after a crash, on another connection, and repeats no call", async () => {
  const rig = await startScripting();
  // The first call is answered after the second, and the clock and chance both decide the arguments.
  const gate = Promise.withResolvers();
  rig.errands.during = ({ text }) => (text === "next" ? gate.resolve() : text === "slow" ? gate.promise : undefined);
  const paused = await (
    await rig.connect()
  ).execute(`
    const order = [];
    const look = async (text) => order.push((await tools.errands.look({ text })).data.content[0].text.slice(11));
    await Promise.all([look("slow"), look("quick").then(() => look("next"))]);
    const began = Date.now();
    let spins = 0;
    while (Date.now() < began + 5) spins++;
    const text = [order[0], Math.random(), new Date().toISOString(), spins].join();
    await tools.errands.send({ text });
    await tools.errands.erase({ text });
    return { text, waited: Date.now() - began };`);
  expect(paused).toMatchObject({
    status: "user_approval_required",
    approvalUrl: expect.stringContaining("/approvals/"),
  });

  await rig.crashAndRestart();
  await rig.hub.cli("approvals", "approve", paused.approvalId);
  const client = await rig.connect({ revision: "2026-07-28" });
  const [first, second] = await Promise.all([client.resume(paused.executionId), client.resume(paused.executionId)]);

  const { text, waited } = first.result;
  expect(text).toMatch(/^quick,/);
  expect(waited).toBeGreaterThan(20);
  expect(rig.made().slice(3)).toEqual([`send ${text}`, `erase ${text}`]);
  expect(second).toEqual(first);
  expect(await client.resume(paused.executionId, "accept")).toEqual(first);
  expect(rig.made()).toHaveLength(5);
});

test("the model can refuse its own call but not approve it, and no other caller can do either", async () => {
  const rig = await startScripting();
  const client = await rig.connect();
  const { executionId } = await client.execute(SEND_ERASE_SEND);
  const stranger = await rig.connect({ token: await rig.hub.newToken() });

  expect(await client.resume(executionId, "accept")).toMatchObject({ status: "user_approval_required", executionId });
  expect(await stranger.resume(executionId, "decline")).toMatchObject({ status: "execution_not_found" });
  expect(await client.resume(executionId, "decline")).toMatchObject({ error: expect.stringMatching(/denied.*line 4/) });
  expect(rig.made()).toEqual(["send before"]);
});

test("a toolkit can let the model approve, one call at a time", async () => {
  const rig = await startScripting({ toolkit: { self_approval: true } });
  const client = await rig.connect();
  const paused = await client.execute(`await Promise.all(["a", "b"].map((text) => tools.errands.erase({ text })));`);
  const asking = (text) => ({
    status: "waiting_for_interaction",
    interaction: { kind: "form", address: "tools.errands.erase", args: { text } },
  });

  expect(paused).toMatchObject(asking("a"));
  expect(await client.resume(paused.executionId, "accept", "{}")).toMatchObject(asking("b"));
  expect(await client.resume(paused.executionId, "accept", "{}")).toMatchObject({ status: "completed" });
  expect(rig.made()).toEqual(["erase a", "erase b"]);
});

test.each(REVISIONS)("a client of %s that dies while it is asked can send the script again", async (revision) => {
  const rig = await startScripting();
  for (const doesHubCrash of [false, true]) {
    const { asked, elicit } = silence();
    void (await rig.connect({ revision, elicit })).execute(SEND_ERASE_SEND).catch(() => {});
    await asked;
    if (doesHubCrash) await rig.crashAndRestart();
    expect(await (await rig.connect({ revision, elicit: allow })).execute(SEND_ERASE_SEND)).toEqual(COMPLETED);
  }
  expect(rig.made()).toEqual([...ONCE_EACH, ...ONCE_EACH]);
});

test("a script that was approved and ended while its client was away is not run again", async () => {
  const rig = await startScripting();
  const { asked, elicit } = silence();
  void (await rig.connect({ revision: "2026-07-28", elicit })).execute(SEND_ERASE_SEND).catch(() => {});
  await rig.hub.cli("approvals", "approve", await asked);
  await expect.poll(rig.made).toEqual(ONCE_EACH);

  const client = await rig.connect();
  expect(await client.execute(SEND_ERASE_SEND)).toMatchObject(COMPLETED);
  expect(rig.made()).toEqual(ONCE_EACH);
  expect(await client.execute(SEND_ERASE_SEND)).toMatchObject({ status: "user_approval_required" });
});

test("a call that a crash cuts off is reported as unknown and never repeated", async () => {
  const rig = await startScripting();
  const release = rig.errands.hold();
  const holding = rig.errands.during;
  rig.errands.during = (call) => (call.name === "erase" ? holding() : undefined);
  void (await rig.connect({ elicit: allow })).execute(SEND_ERASE_SEND).catch(() => {});
  await expect.poll(rig.made).toContain("erase old");
  await rig.crashAndRestart();
  release();

  const client = await rig.connect({ elicit: allow });
  expect(await client.execute(SEND_ERASE_SEND)).toMatchObject({ result: "upstream_outcome_unknown" });
  expect(rig.made()).toEqual(ONCE_EACH);
});

test("a rule made during the pause applies to the waiting call", async () => {
  const rig = await startScripting();
  const client = await rig.connect();
  const paused = await client.execute(SEND_ERASE_SEND);
  await rig.hub.cli("approvals", "approve", paused.approvalId);
  await rig.hub.cli("policy", "add", "errands.erase", "block");
  await expect.poll(async () => (await client.execute("return (await tools.search({})).total")).result).toBe(2);

  expect(await client.resume(paused.executionId)).toMatchObject({ result: "tool_blocked" });
  expect(rig.made()).toEqual(["send before", "send after"]);
});

test("an upstream's own question goes to the client, or else pauses the script", async () => {
  const fixtures = await startFixtures();
  onTestFinished(fixtures.close);
  const rig = await startScripting({
    integrations: { fixtures: { url: fixtures.url } },
    policies: [{ match: "fixtures.*", action: "allow" }],
  });
  const code = `await tools.errands.send({ text: "once" });
    return (await tools.fixtures.test_elicitation({ message: "Who are you?" })).data;`;
  const content = { username: "ada", email: "ada@example.com" };

  const asked = await rig.connect({ elicit: () => ({ action: "accept", content }) });
  expect(textOf((await asked.execute(code)).result)).toContain("ada");

  const client = await rig.connect();
  const paused = await client.execute(code);
  expect(paused).toMatchObject({ status: "waiting_for_interaction", interaction: { message: "Who are you?" } });
  const { result } = await client.resume(paused.executionId, "accept", JSON.stringify(content));
  expect(textOf(result)).toContain("ada");
  expect(rig.made()).toEqual(["send once", "send once"]);
});
