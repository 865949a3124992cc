import { once } from "node:events";
import { expect, test } from "vitest";
import { REVISIONS, startHub, textOf } from "../support/hub.ts";
import { run } from "../support/talaria.ts";
import { bankHub, connectAnother, errorOf, hubFile, newBank, STDIO_BANK, TRANSFER } from "./bank.ts";

const approvalOf = (result) => errorOf(result).details.approvalId;

test("an approval survives a crash, is bound to caller and arguments, and lets one call through", async () => {
  const { bank, file, hub } = await bankHub();
  const [token, otherToken] = await Promise.all([hub.newToken(), hub.newToken()]);
  const refused = await (await hub.connect("default", { token })).callTool(TRANSFER);
  const id = approvalOf(refused);
  expect(id).toMatch(/^[0-9a-f]{32}$/);
  expect(textOf(refused)).toContain(`${hub.url}/approvals/${id}`);

  await hub.stop("SIGKILL");
  const restarted = await startHub(file, { home: hub.home });
  const client = await restarted.connect("default", { token });
  const stranger = await restarted.connect("default", { token: otherToken });
  // Neither the caller's token at the link nor calling again approves. The order of the keys does not count.
  const headers = { authorization: `Bearer ${token}`, origin: restarted.url };
  await fetch(`${restarted.url}/approvals/${id}`, {
    method: "POST",
    headers,
    body: new URLSearchParams({ decision: "once" }),
  });
  expect(approvalOf(await client.callTool({ ...TRANSFER, arguments: { amount: 5, to: "ann" } }))).toBe(id);
  expect((await hub.cli("approvals", "--json")).json()).toMatchObject([
    { id, tool: "bank.transfer", arguments: TRANSFER.arguments },
  ]);

  const answers = await Promise.all([1, 2].map(() => run(hub.home, ["hub", "approvals", "approve", id])));
  expect(answers.map(({ code }) => code).sort((a, b) => a - b)).toEqual([0, 1]);
  expect(answers.find(({ code }) => code === 1).stderr).toContain("already approved");

  expect(approvalOf(await stranger.callTool(TRANSFER))).not.toBe(id);
  expect(approvalOf(await client.callTool({ ...TRANSFER, arguments: { to: "ann", amount: 500 } }))).not.toBe(id);
  expect(bank.calls).toEqual([]);

  const results = await Promise.all([1, 2, 3].map(() => client.callTool(TRANSFER)));
  expect(results.filter((result) => !result.isError).map(textOf)).toEqual(["5 to ann"]);
  expect(approvalOf(await client.callTool(TRANSFER))).not.toBe(id);
  expect(bank.calls).toEqual([["transfer", TRANSFER.arguments]]);
});

test("a denial and an expiry are each told as such, and no answer in time means no", async () => {
  const { bank, hub } = await bankHub({ toolkits: { hasty: { mode: "direct", approval_timeout: 0.2 } } });
  const [client, hasty] = await Promise.all([hub.connect(), hub.connect("hasty")]);
  const late = approvalOf(await hasty.callTool(TRANSFER));

  await hub.cli("approvals", "deny", approvalOf(await client.callTool(TRANSFER)));
  expect(errorOf(await client.callTool(TRANSFER)).code).toBe("approval_denied");

  await expect.poll(async () => (await hub.cli("approvals", "--json")).json()).toEqual([]);
  await expect(hub.cli("approvals", "approve", late)).rejects.toThrow("has expired");
  expect(errorOf(await hasty.callTool(TRANSFER))).toMatchObject({
    code: "approval_expired",
    details: { approvalId: late },
  });

  // It is asked anew, without first hearing of the expiry of an earlier call.
  await hasty.callTool(TRANSFER);
  await expect.poll(async () => (await hub.cli("approvals", "--json")).json()).toEqual([]);
  let questions = 0;
  const silent = await hub.connect("hasty", { elicit: (_request, signal) => (questions++, once(signal, "abort")) });
  expect(errorOf(await silent.callTool(TRANSFER)).code).toBe("approval_expired");
  expect(questions).toBe(1);
  expect(bank.calls).toEqual([]);
});

test.each(REVISIONS)(
  "a client of %s is asked by elicitation, and always is a grant that can be revoked",
  async (revision) => {
    const { bank, hub } = await bankHub();
    const answers = [
      { action: "cancel" },
      { action: "decline" },
      { action: "accept", content: { decision: "once" } },
      { action: "accept", content: { decision: "always" } },
      { action: "decline" },
    ];
    const asked = [];
    const client = await hub.connect("default", {
      revision,
      elicit: ({ message }) => answers[asked.push(message) - 1],
    });
    const send = async () => errorOf(await client.callTool(TRANSFER))?.code ?? "sent";

    for (const expected of ["approval_required", "approval_denied", "sent", "sent", "sent"])
      expect(await send()).toBe(expected);
    expect(asked).toHaveLength(4);
    expect(asked[0]).toMatch(/bank\.transfer.*"to": "ann"/s);

    const [grant] = (await hub.cli("approvals", "grants", "--json")).json();
    await hub.cli("approvals", "revoke", grant.id);
    expect(await send()).toBe("approval_denied");
    expect(bank.calls).toHaveLength(3);
  },
);

test("a grant is one caller's, never beats a block, and ends with its token", async () => {
  const { bank, hub } = await bankHub();
  const [client, stranger] = await Promise.all([hub.connect(), connectAnother(hub)]);
  await hub.cli("approvals", "approve", "--always", approvalOf(await client.callTool(TRANSFER)));
  expect(textOf(await client.callTool({ ...TRANSFER, arguments: { to: "bob", amount: 1 } }))).toBe("1 to bob");
  expect(errorOf(await stranger.callTool(TRANSFER)).code).toBe("approval_required");
  expect(errorOf(await client.callTool({ name: "bank_close_account" })).code).toBe("approval_required");

  await hub.cli("policy", "add", "bank.transfer", "block");
  await expect.poll(() => client.heard).toHaveLength(1);
  expect(errorOf(await client.callTool(TRANSFER)).code).toBe("tool_blocked");
  expect(bank.calls).toHaveLength(1);

  await hub.cli("token", "revoke", await hub.token());
  expect((await hub.cli("approvals", "grants", "--json")).json()).toEqual([]);
});

test("a call that waits on its client goes on when approved elsewhere, unless it was blocked meanwhile", async () => {
  const { bank, hub } = await bankHub();
  const asked = [];
  const client = await hub.connect("default", {
    elicit: (request, signal) => (asked.push(request._meta["talaria/approval"].id), once(signal, "abort")),
  });

  const first = client.callTool(TRANSFER);
  await expect.poll(() => asked).toHaveLength(1);
  await hub.cli("approvals", "approve", asked[0]);
  expect(textOf(await first)).toBe("5 to ann");

  const second = client.callTool(TRANSFER);
  await expect.poll(() => asked).toHaveLength(2);
  await hub.cli("policy", "add", "bank.*", "block");
  await hub.cli("approvals", "approve", asked[1]);
  expect(errorOf(await second).code).toBe("tool_blocked");
  expect(bank.calls).toHaveLength(1);
});

test("with nobody to ask, the command line is refused at once, and a flood of questions is refused too", async () => {
  const { bank, hub } = await bankHub();
  const refused = await run(hub.home, ["hub", "call", "bank.org.main.transfer", JSON.stringify(TRANSFER.arguments)]);
  expect(refused.code).toBe(1);
  expect(refused.stderr).toContain(`talaria hub approvals approve ${approvalOf(refused.json())}`);

  const client = await hub.connect();
  const calls = Array.from({ length: 101 }, (_, amount) =>
    client.callTool({ ...TRANSFER, arguments: { to: "ann", amount } }),
  );
  const codes = (await Promise.all(calls)).map((result) => errorOf(result).code);
  expect(codes.filter((code) => code !== "approval_required")).toEqual(["too_many_approvals"]);
  expect(bank.calls).toEqual([]);
});

test("an approval and a rate are not used up by a call that never left", async () => {
  const { bank, hub } = await bankHub({ policies: [{ match: "bank.transfer", rate: "1/hour" }] });
  const client = await hub.connect();
  const id = approvalOf(await client.callTool(TRANSFER));
  await hub.cli("approvals", "approve", id);

  await bank.close();
  expect(errorOf(await client.callTool(TRANSFER)).code).toBe("upstream_unavailable");
  expect((await hub.cli("approvals", "--all", "--json")).json()).toMatchObject([{ id, status: "approved" }]);

  const reopened = await newBank({ port: bank.port });
  expect(textOf(await client.callTool(TRANSFER))).toBe("5 to ann");
  expect(errorOf(await client.callTool(TRANSFER)).code).toBe("rate_limited");
  expect(reopened.calls).toHaveLength(1);
});

test("an approval is used up by a call that may have run", async () => {
  const hub = await startHub(hubFile({ bank: STDIO_BANK }));
  const client = await hub.connect();
  const crash = () => client.callTool({ name: "bank_crash" });
  await hub.cli("approvals", "approve", approvalOf(await crash()));
  expect(errorOf(await crash()).code).toBe("upstream_outcome_unknown");
  expect(errorOf(await crash()).code).toBe("approval_required");
});

test("a tool that ceased to be read-only while the hub was away asks at its very first call", async () => {
  const { bank, hub } = await bankHub();
  await hub.stop();
  bank.tools.balance.annotations = { destructiveHint: true };

  const refused = await run(hub.home, ["hub", "call", "bank.balance"]);
  expect(refused.json()._meta["talaria/error"].code).toBe("approval_required");
  expect(bank.calls).toEqual([]);
});

test("an approval that an upstream hub asks for is shown under that integration's name", async () => {
  const { bank, hub: inner } = await bankHub();
  const branch = { url: inner.urlOf(), headers: { Authorization: `Bearer ${await inner.token()}` } };
  const outer = await startHub(hubFile({ branch }, { policies: [{ match: "*", action: "allow" }] }));
  const asked = [];
  const client = await outer.connect("default", {
    elicit: (request) => (asked.push(request._meta["talaria/approval"].tool), { action: "accept", content: {} }),
  });

  expect(textOf(await client.callTool({ ...TRANSFER, name: "branch_bank_transfer" }))).toBe("5 to ann");
  expect(asked).toEqual(["branch.bank.transfer"]);
  expect(bank.calls).toHaveLength(1);
});
