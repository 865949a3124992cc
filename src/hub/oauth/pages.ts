import { addLoginPages } from "../../auth/login-pages.ts";
import { smallForm, type Site } from "../../auth/session.ts";
import type { App } from "../../http/listen.ts";
import type { Hub } from "../hub.ts";
import { addApprovalPages } from "./approval-pages.ts";

/** Adds the pages that need no OAuth. */
export function addPages(app: App, hub: Hub, site: Site): void {
  app.use(smallForm);
  addLoginPages(app, site, "/approvals");
  addApprovalPages(app, hub.approvals, site);
}
