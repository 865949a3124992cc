import { listGrants, revokeGrant } from "../../hub/grants.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { print, printJson, printTable, say, shownTime } from "../output.ts";
import { withHub } from "../with-hub.ts";

const BY = "the command line";

export const list = withHub(async (hub, command) => {
  const { all, json } = command.opts<{ all?: boolean; json?: boolean }>();
  const approvals = await hub.approvals.list({ all });
  if (json) return printJson(approvals);
  if (approvals.length === 0) return say("No call waits for approval.");
  // The arguments are never cut: they are what is being approved.
  for (const { id, tool, caller, toolkit, status, expiresAt, arguments: args } of approvals) {
    const state = status === "pending" ? `waits until ${shownTime(expiresAt)}` : status;
    print(`${id}  ${tool}\n  from ${caller.name}, through ${toolkit}; ${state}\n  ${JSON.stringify(args)}`);
  }
});

export const approve = withHub(async (hub, command) => {
  const [id] = command.processedArgs as [string];
  const { always } = command.opts<{ always?: boolean }>();
  const { tool, caller } = await hub.approvals.settle(id, always ? "always" : "once", BY);
  say(`Approved ${always ? "every call" : "this call"} to ${tool} from ${caller.name}.`);
});

export const deny = withHub(async (hub, command) => {
  const [id] = command.processedArgs as [string];
  const { tool, caller } = await hub.approvals.settle(id, "deny", BY);
  say(`Denied this call to ${tool} from ${caller.name}.`);
});

export const grants = withHub(async (hub, command) => {
  const all = await listGrants(hub.store.db);
  if (command.opts().json) return printJson(all);
  if (all.length === 0) return say("There is no grant.");
  printTable(
    ["ID", "TOOL", "CALLER", "TOOLKIT", "SINCE"],
    all.map(({ id, path, caller, toolkit, createdAt }) => [id, path, caller.name, toolkit, shownTime(createdAt)]),
  );
});

export const revoke = withHub(async (hub, command) => {
  const [id] = command.processedArgs as [string];
  if (!(await revokeGrant(hub.store.db, id))) {
    throw new TalariaError("grant_not_found", `There is no grant ${id}.`, {
      hint: "List them with: talaria hub approvals grants",
    });
  }
  say("Revoked the grant.");
});
