import { expect, test } from "vitest";
import { textOf } from "../support/hub.ts";
import { startScripting } from "./support.ts";

const spinAfterCall = (text) => `await tools.errands.look({ text: "${text}" }); while (true) {}`;

test("an endless loop holds up neither other scripts, nor health checks, nor a shutdown", async () => {
  const rig = await startScripting({ env: { TALARIA_SCRIPT_COMPUTE_SECONDS: "600" } });
  const client = await rig.connect();
  void client.execute(spinAfterCall("spin")).catch(() => {});
  await expect.poll(rig.made).toEqual(["look spin"]);

  for (let n = 0; n < 5; n++) expect((await client.execute(`return ${n}`)).result).toBe(n);
  expect((await fetch(`${rig.hub.url}/healthz`)).status).toBe(200);
  expect(await rig.hub.stop("SIGTERM")).toBe(0);
});

test("cancelling stops a script and its calls, and frees its thread", async () => {
  const rig = await startScripting({ env: { TALARIA_SCRIPT_COMPUTE_SECONDS: "600" } });
  const client = await rig.connect();
  // More than one caller may run at once: if any went on, the last would never start.
  for (let n = 1; n <= 9; n++) {
    const cancel = new AbortController();
    const spinning = client.execute(spinAfterCall(n), { signal: cancel.signal });
    await expect.poll(rig.made).toHaveLength(n);
    cancel.abort();
    await expect(spinning).rejects.toThrow(/abort/i);
  }

  const release = rig.errands.hold();
  const cancel = new AbortController();
  const code = `await tools.errands.look({ text: "slow" }); await tools.errands.send({ text: "never" });`;
  void client.execute(code, { signal: cancel.signal }).catch(() => {});
  await expect.poll(rig.made).toContain("look slow");
  cancel.abort();
  await expect.poll(() => rig.errands.calls.at(-1).signal.aborted).toBe(true);
  release();
  await client.execute(`await tools.errands.look({ text: "last" })`);
  expect(rig.made().slice(9)).toEqual(["look slow", "look last"]);
});

test("the time limits hold in a loop, in a built-in function and in a call", async () => {
  const env = { TALARIA_SCRIPT_COMPUTE_SECONDS: "1", TALARIA_SCRIPT_TIMEOUT_SECONDS: "5" };
  const rig = await startScripting({ env });
  const client = await rig.connect();
  const looping = await client.execute("console.log('before'); for (;;) { try { while (true) {} } catch {} }");
  const release = rig.errands.hold();
  const [hanging, ...computing] = await Promise.all(
    [
      "await tools.errands.look({})",
      "for (;;) await null;",
      "Array.prototype.indexOf.call({ length: 2 ** 50 }, 1)",
    ].map((code) => client.execute(code)),
  );
  release();

  expect(hanging.error).toContain("stopped after 5 s");
  for (const { error } of [looping, ...computing]) expect(error).toContain("computed for longer than its limit");
  expect(looping.logs).toEqual(["[log] before"]);
  expect((await client.execute("return 1")).result).toBe(1);
});

test("memory is capped, however a script fills it", async () => {
  const rig = await startScripting();
  const client = await rig.connect();
  const hoard = (count, item) => `const all = []; for (let n = 0; n < ${count}; n++) all.push(${item});`;
  rig.errands.during = () => "x".repeat(8e6);
  for (const code of [
    hoard(300, "String(n).padEnd(1e6, 'x').toUpperCase()"),
    hoard(300, "new Uint8Array(1e6)"),
    `try { ${hoard(1e9, "{ n }")} } catch {} return "went on";`,
    `${hoard(60, "new Uint8Array(1e6)")} await tools.errands.look({});`,
  ]) {
    expect((await client.execute(code)).error).toContain("more than 64 MiB");
  }
  expect((await client.execute(`${hoard(50, "new Uint8Array(1e6)")} return all.length`)).result).toBe(50);
  expect((await client.execute("return (await tools.errands.look({})).data.content[0].text.length")).result).toBe(8e6);
});

test("results, logs, errors and emitted content are bounded, in the structured content too", async () => {
  const client = await (await startScripting()).connect();
  const replies = {};
  for (const [name, code] of Object.entries({
    text: "return 'x'.repeat(1e7)",
    object: "return Array.from({ length: 5e4 }, (_, n) => ({ n }))",
    logs: "for (let n = 0; n < 2000; n++) console.log('y'.repeat(1000)); return 'end'",
    error: "throw new Error('z'.repeat(1e6))",
    emits: "for (;;) emit('w'.repeat(1e4))",
  })) {
    replies[name] = await client.execute(code);
    expect(JSON.stringify(replies[name].reply).length).toBeLessThan(120_000);
  }

  expect(replies.text).toMatchObject({ status: "completed", truncated: true });
  expect(textOf(replies.text.reply)).toContain("Cut from 10000000 characters");
  expect(replies.object.truncated).toBe(true);
  expect(replies.logs.result).toBe("end");
  expect(replies.logs.logs.at(-1)).toContain("The log was cut");
  for (const use of ["return deep", "await tools.errands.look(deep)"]) {
    const { error } = await client.execute(`let deep = {}; for (let n = 0; n < 4000; n++) deep = { deep }; ${use}`);
    expect(error).toContain("nested more than 100 levels");
  }
  expect(replies.emits.error).toContain("A script may emit");
  expect((await client.execute("for (;;) tools.search({})")).error).toContain("may make 10000 calls");
});

test("scripts that wait behind slow ones get threads of their own", async () => {
  const rig = await startScripting();
  const client = await rig.connect();
  const release = rig.errands.hold();
  const running = [1, 2, 3, 4, 5, 6].map((n) =>
    client.execute(`await tools.errands.look({ text: "${n}" }); return ${n}`),
  );
  await expect.poll(rig.made).toHaveLength(6);
  release();
  expect((await Promise.all(running)).map(({ result }) => result)).toEqual([1, 2, 3, 4, 5, 6]);
});

test("more scripts than there are threads take turns", async () => {
  const client = await (await startScripting()).connect();
  const numbers = Array.from({ length: 24 }, (_, n) => n);
  const code = (n) => `return (await tools.errands.look({ text: "${n}" })).data.content[0].text`;
  const replies = await Promise.all(numbers.map((n) => client.execute(code(n))));
  expect(replies.map(({ result }) => result)).toEqual(numbers.map((n) => `look done: ${n}`));
});
