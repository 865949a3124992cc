// The arkeep server: backups made by Arkeep. It is not a spec because starting one needs a login that lasts 15 minutes.
import * as z from "zod";
import { codeOf, explain, TalariaError } from "../runtime/errors.ts";
import type { JsonObject } from "../runtime/json.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { shorten } from "../runtime/text.ts";
import { baseUrl, requestJson, type ApiRequest } from "./api.ts";
import { badArguments, tool, type Server, type ServerTool } from "./kit.ts";
import { withLogin } from "./login.ts";

interface Settings {
  url: string;
  token: string | undefined;
  email: string | undefined;
  password: string | undefined;
}

type Ask = <T = JsonObject>(path: string, request: ApiRequest) => Promise<T>;

const ID = z.guid();
/** Only these are passed on: a destination's settings and a policy's hook commands may hold credentials. */
const FIELDS = {
  jobs: "id policy_id policy_name agent_name type status error started_at ended_at",
  policies: "id name agent_id agent_name schedule enabled sources last_run_at next_run_at",
  snapshots: "id policy_name destination_name job_id size_bytes created_at",
  agents: "id name hostname os version status last_seen_at",
  destinations: "id name type enabled",
  notifications: "type title body read_at created_at",
};

export function open({ url, token, email, password }: Settings, runtime: Runtime): Server {
  const base = `${baseUrl("url", url).replace(/\/api\/v1$/, "")}/api/v1`;
  const canLogIn = email !== undefined && password !== undefined;
  if (!token && !canLogIn) {
    throw new TalariaError("bad_usage", "The arkeep server needs a token, or an email and a password.");
  }

  async function send<T>(path: string, request: ApiRequest, bearer?: string): Promise<T> {
    const headers = bearer ? { authorization: `Bearer ${bearer}` } : undefined;
    const causeOf = (body: { error?: { message?: string } }): string | undefined => body.error?.message;
    return (await requestJson<{ data: T }>(base + path, { ...request, headers }, causeOf)).data;
  }

  const loggedIn = withLogin(runtime, async (signal) => {
    const request = { json: { email, password }, signal };
    const session = await send<{ access_token?: string }>("/auth/login", request).catch((error: unknown) => {
      throw codeOf(error) === "login_required" ? refused("Arkeep refused the email and password.") : error;
    });
    if (session.access_token) return session.access_token;
    throw refused("Arkeep wants a second factor for this account. Use an API token, or an account without one.");
  });
  const asUser: Ask = (path, request) => loggedIn((bearer) => send(path, request, bearer));
  const read: Ask = token ? (path, request) => send(path, request, token) : asUser;
  return { tools: [...readingTools(read), ...(canLogIn ? writingTools(asUser) : [])] };
}

function readingTools(read: Ask): ServerTool[] {
  return [
    tool({
      name: "dashboard",
      description: "The state of the backups: agents online, today's jobs, and the past week's successes and failures.",
      effect: "reads",
      input: {},
      async run(_args, { signal }) {
        const { size_activity: _sizes, ...dashboard } = await read("/dashboard", { signal });
        return dashboard;
      },
    }),
    tool({
      name: "list",
      description: "Backup jobs, policies, snapshots, agents (machines), destinations or notifications.",
      effect: "reads",
      input: {
        kind: z.enum(Object.keys(FIELDS) as (keyof typeof FIELDS)[]),
        policy_id: ID.optional().describe("For jobs and snapshots"),
        limit: z.int().min(1).max(100).default(20),
        offset: z.int().min(0).default(0),
      },
      async run({ kind, ...query }, { signal }) {
        if (query.policy_id && kind !== "jobs" && kind !== "snapshots") {
          throw badArguments("policy_id narrows only jobs and snapshots.");
        }
        const { items, total } = await read<{ items: JsonObject[]; total: number }>(`/${kind}`, { query, signal });
        const next = query.offset + items.length;
        const shown = items.map((item) => pick(item, FIELDS[kind]));
        return { items: shown, total, next_offset: items.length > 0 && next < total ? next : undefined };
      },
    }),
    tool({
      name: "job",
      description: "One backup or restore job, with its outcome at each destination and the end of its log.",
      effect: "reads",
      input: { id: ID, log_lines: z.int().min(1).max(500).default(30) },
      async run({ id, log_lines: lines }, { signal }) {
        const [job, log] = await Promise.all([
          read<JsonObject & { destinations?: JsonObject[] }>(`/jobs/${id}`, { signal }),
          read<{ timestamp: string; level: string; message: string }[]>(`/jobs/${id}/logs`, { signal }),
        ]);
        return {
          ...pick(job, FIELDS.jobs),
          destinations: job.destinations?.map((one) => pick(one, "destination_name status size_bytes error")),
          log: log
            .slice(-lines)
            .map(({ timestamp, level, message }) => `${timestamp} ${level} ${shorten(message, 500)}`),
          log_lines_in_all: log.length,
        };
      },
    }),
  ];
}

function writingTools(asUser: Ask): ServerTool[] {
  async function start(path: string, json: object, signal: AbortSignal): Promise<object> {
    return await asUser(path, { json, signal }).catch((error: unknown) => {
      if (codeOf(error) !== "source_down" && codeOf(error) !== "service_error") throw error;
      const hint = "The job may have started: list the jobs before trying again.";
      throw new TalariaError("outcome_unknown", explain(error), { hint });
    });
  }

  return [
    tool({
      name: "run_backup",
      description: "Start a policy's backup now. Returns the id of its job.",
      effect: "writes",
      input: { policy_id: ID },
      run: ({ policy_id: id }, { signal }) => start(`/policies/${id}/trigger`, {}, signal),
    }),
    tool({
      name: "restore",
      description:
        "Restore a snapshot into a folder on an agent, overwriting the files there. Returns the id of its job.",
      effect: "destroys",
      input: { snapshot_id: ID, agent_id: ID, target_path: z.string().min(1) },
      run: ({ snapshot_id: id, ...target }, { signal }) => start(`/snapshots/${id}/restore`, target, signal),
    }),
  ];
}

/** Those of the space-separated fields that have a value. */
function pick(item: JsonObject, fields: string): JsonObject {
  const filled = fields.split(" ").filter((field) => (item[field] ?? "") !== "");
  return Object.fromEntries(filled.map((field) => [field, item[field]]));
}

function refused(message: string): TalariaError {
  return new TalariaError("login_required", message);
}
