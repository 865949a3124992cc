// An Arkeep server: logins limited to five, API tokens that only read, and lists in pages.
import { randomUUID } from "node:crypto";
import { serveJson } from "./json-service.ts";

const id = (number) => `00000000-0000-4000-8000-${String(number).padStart(12, "0")}`;

export const ARKEEP = {
  token: "ark_token-for-tests",
  email: "admin@example.org",
  password: "correct horse battery",
  ids: { policy: id(1), disabledPolicy: id(2), agent: id(3), snapshot: id(4), failedJob: id(100) },
};

const { ids } = ARKEEP;
const LISTS = {
  policies: [
    { id: ids.policy, name: "Nightly", enabled: true, hook_pre_backup: "PGPASSWORD=hook-password pg_dump" },
    { id: ids.disabledPolicy, name: "Old", enabled: false, last_run_at: null },
  ],
  agents: [{ id: ids.agent, name: "nas", status: "online" }],
  snapshots: [{ id: ids.snapshot, policy_id: ids.policy, policy_name: "Nightly", size_bytes: 4096 }],
  destinations: [
    { id: id(5), name: "Bucket", type: "rest", config: '{"url":"https://me:config-password@rest.example"}' },
  ],
  notifications: [],
  jobs: Array.from({ length: 25 }, (_, index) => ({
    id: id(100 + index),
    policy_id: ids.policy,
    policy_name: "Nightly",
    status: index === 0 ? "failed" : "succeeded",
    error: index === 0 ? "repository is locked" : "",
  })),
};
const ok = (data) => [200, { data }];
const refuse = (status, code, message, headers) => [status, { error: { message, code } }, headers];
const NOT_FOUND = refuse(404, "not_found", "resource not found");
const UNAUTHORIZED = refuse(401, "unauthorized", "authentication required");

/** `started` lists the backups and restores. Clear `sessions` to make the logins expire. */
export async function startArkeep() {
  const state = { sessions: new Set(), started: [], logins: 0 };

  function logIn({ email, password }) {
    if (++state.logins > 5) return refuse(429, "rate_limited", "too many requests", { "retry-after": "60" });
    if (email !== ARKEEP.email || password !== ARKEEP.password) return UNAUTHORIZED;
    const token = randomUUID();
    state.sessions.add(token);
    return ok({ access_token: token, expires_in: 899 });
  }

  function read([kind, wanted, part], { limit = 20, offset = 0, policy_id }) {
    if (kind === "dashboard")
      return ok({ agents_online: 1, jobs_today_failed: 1, job_activity: [], size_activity: [] });
    const all = LISTS[kind]?.filter((item) => !policy_id || item.policy_id === policy_id);
    if (all && !wanted)
      return ok({ items: all.slice(Number(offset)).slice(0, Math.min(100, limit)), total: all.length });
    const item = all?.find((one) => one.id === wanted);
    if (!item) return NOT_FOUND;
    const line = (_, index) => ({ level: "info", message: `line ${index}`, timestamp: "2027-03-01T02:00:00Z" });
    if (part === "logs") return ok(Array.from({ length: 40 }, line));
    return ok({ ...item, destinations: [{ destination_name: "Bucket", status: item.status, error: "" }] });
  }

  function start([kind, wanted, action], body) {
    const item = LISTS[kind]?.find((one) => one.id === wanted);
    if (!item || !["policies trigger", "snapshots restore"].includes(`${kind} ${action}`)) return NOT_FOUND;
    if (item.enabled === false) return refuse(409, "conflict", "policy is disabled");
    if (action === "restore" && !(body.agent_id && body.target_path))
      return refuse(400, "bad_request", "agent_id is required");
    state.started.push({ action, id: wanted, ...body });
    return ok({ job_id: id(200) });
  }

  const service = await serveJson(({ method, path, query, headers, body }) => {
    if (!path.startsWith("/api/v1/")) return [200, "<!doctype html><title>Arkeep</title>"];
    if (path === "/api/v1/auth/login") return logIn(JSON.parse(body));
    const token = headers.authorization?.replace("Bearer ", "");
    if (token !== ARKEEP.token && !state.sessions.has(token)) return UNAUTHORIZED;
    const steps = path.split("/").slice(3);
    if (method === "GET") return read(steps, query);
    return token === ARKEEP.token
      ? refuse(403, "forbidden", "insufficient permissions")
      : start(steps, JSON.parse(body));
  });
  return Object.assign(state, service);
}
