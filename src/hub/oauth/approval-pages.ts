// Where the link of a call that waits for a person leads.
import type { Context } from "hono";
import { html } from "hono/html";
import { alert, page, visible, type Html } from "../../auth/page.ts";
import { csrfField, formField, linkTo, requireOwner, type Site } from "../../auth/session.ts";
import type { App } from "../../http/listen.ts";
import { explain, TalariaError } from "../../runtime/errors.ts";
import type { Approvals, StoredApproval } from "../approvals.ts";

const DECISIONS = ["once", "always", "deny"] as const;
const TITLES: Record<StoredApproval["status"], string> = {
  pending: "Allow this call?",
  approved: "This call is approved",
  used: "This call was approved and made",
  denied: "This call is denied",
  expired: "This approval has expired",
};

export function addApprovalPages(app: App, approvals: Approvals, site: Site): void {
  app.get("/approvals", requireOwner(site), async (c) => {
    const items = (await approvals.list()).map(
      ({ id, tool, caller }) =>
        html`<li><a href="${linkTo(site, `/approvals/${id}`)}">${visible(tool)}</a> for ${visible(caller.name)}</li>`,
    );
    const body = html`${
        items.length > 0
          ? html`<ul>
              ${items}
            </ul>`
          : html`<p>You are logged in, and no call is waiting.</p>`
      }
      <form method="post" action="${linkTo(site, "/logout")}">${csrfField(c)}<button>Log out</button></form>`;
    return await page(c, "Approvals", body);
  });

  async function show(c: Context, id: string, problem?: string): Promise<Response> {
    const approval = await approvals.get(id);
    if (!approval) return await page(c, "There is no such approval", html``, { status: 404 });
    const body = html`${alert(problem)}${describe(approval)}${approval.status === "pending" ? buttons(c) : ""}
      <p><a href="${linkTo(site, "/approvals")}">All that wait</a></p>`;
    return await page(c, TITLES[approval.status], body, { status: problem ? 409 : 200 });
  }

  app.get("/approvals/:id", requireOwner(site), (c) => show(c, c.req.param("id")));

  app.post("/approvals/:id", requireOwner(site), async (c) => {
    const id = c.req.param("id");
    const answer = await formField(c, "decision");
    const decision = DECISIONS.find((known) => known === answer);
    if (!decision) return await show(c, id, "Press one of the buttons.");
    try {
      await approvals.settle(id, decision, "the owner's browser");
      return c.redirect(linkTo(site, `/approvals/${id}`), 303);
    } catch (error) {
      if (!(error instanceof TalariaError)) throw error;
      return await show(c, id, explain(error));
    }
  });
}

function describe({ tool, caller, toolkit, createdAt, arguments: args }: StoredApproval): Html {
  return html`<dl>
      <dt>Tool</dt>
      <dd><strong>${visible(tool)}</strong></dd>
      <dt>Caller</dt>
      <dd>${visible(caller.name)}</dd>
      <dt>Toolkit</dt>
      <dd>${toolkit}</dd>
      <dt>Asked</dt>
      <dd>${new Date(createdAt).toUTCString()}</dd>
    </dl>
    <pre>${visible(JSON.stringify(args, null, 2))}</pre>`;
}

function buttons(c: Context): Html {
  return html`<form method="post">
      ${csrfField(c)}
      <button name="decision" value="once" class="main">Allow once</button>
      <button name="decision" value="always">Always allow</button>
      <button name="decision" value="deny">Deny</button>
    </form>
    <p>“Always” lets this caller use this tool with any arguments, until you revoke the grant.</p>`;
}
