// `execute` and `resume`: finds the execution that a request means, or begins one.
import { randomUUID } from "node:crypto";
import type { CallToolResult, ElicitResult } from "../../mcp/service.ts";
import { digest } from "../../runtime/digest.ts";
import { codeOf, TalariaError } from "../../runtime/errors.ts";
import type { Env } from "../../runtime/runtime.ts";
import type { Hub } from "../hub.ts";
import type { Scope } from "./calls.ts";
import { Execution, type ExecutionParts, type Request } from "./execution.ts";
import { Journal, type ExecutionDb, type ExecutionRow } from "./journal.ts";
import { Pool } from "./pool.ts";
import { notFoundReply, repeatedReply } from "./replies.ts";
import type { ExecutionTables } from "./schema.ts";

const MAX_CODE = 1_000_000;
/** Clients commonly give up on a request after a minute. */
const RESUME_WAIT_MS = 45_000;

export class Scripts {
  readonly #db: ExecutionDb;
  readonly #now: () => number;
  readonly #parts: ExecutionParts;

  constructor({ store, runtime }: Hub) {
    this.#db = store.db.$extendTables<ExecutionTables>().$pickTables<keyof ExecutionTables>();
    this.#now = runtime.now;
    this.#parts = {
      pool: new Pool(),
      live: new Map(),
      computeMs: secondsIn(runtime.env, "TALARIA_SCRIPT_COMPUTE_SECONDS", 10) * 1000,
      timeoutMs: secondsIn(runtime.env, "TALARIA_SCRIPT_TIMEOUT_SECONDS", 300) * 1000,
    };
  }

  /** While a script of this caller waits for a person, the same code goes on with it and does not start again. */
  async execute(scope: Scope, code: string, request: Request): Promise<CallToolResult> {
    if (code.length > MAX_CODE) throw new TalariaError("script_too_long", `A script may have ${MAX_CODE} characters.`);
    const owner = ownerOf(scope);
    const repeat_key = digest(`${owner}\n${code}`);
    const earlier = await this.#find("repeat_key", repeat_key);
    if (earlier?.reply) {
      await this.#db.updateTable("executions").set({ repeat_key: null }).where("id", "=", earlier.id).execute();
      return repeatedReply(JSON.parse(earlier.reply) as CallToolResult);
    }
    if (earlier) return await (await this.#executionOf(scope, earlier)).run(request);

    const seed = JSON.stringify(Array.from({ length: 4 }, () => (Math.random() * 2 ** 32) | 0));
    const row = { id: `exec_${randomUUID()}`, owner, repeat_key, code, seed, batches: 0, reply: null, expires_at: 0 };
    return await new Execution(this.#parts, scope, new Journal(this.#db, this.#now, row)).run(request);
  }

  /** `answer` is the model's. Without one, this waits a while for a person's. */
  async resume(scope: Scope, id: string, answer: ElicitResult | undefined, request: Request): Promise<CallToolResult> {
    const row = await this.#find("id", id);
    if (row?.owner !== ownerOf(scope)) return notFoundReply(id);
    if (row.reply) return JSON.parse(row.reply) as CallToolResult;

    const question = this.#parts.live.get(id)?.question();
    if (question && answer) question.answer(answer);
    if (!question) await answerApproval(scope, await Journal.load(this.#db, this.#now, row), answer, request);
    // Another request may have gone on with it meanwhile.
    const current = (await this.#find("id", id)) ?? row;
    if (current.reply) return JSON.parse(current.reply) as CallToolResult;
    return await (await this.#executionOf(scope, current)).run(request);
  }

  async #find(column: "id" | "repeat_key", value: string): Promise<ExecutionRow | undefined> {
    const row = await this.#db
      .selectFrom("executions")
      .selectAll()
      .where(column, "=", value)
      .orderBy("expires_at", "desc")
      .executeTakeFirst();
    return row && row.expires_at > this.#now() ? row : undefined;
  }

  async #executionOf(scope: Scope, row: ExecutionRow): Promise<Execution> {
    const { live } = this.#parts;
    const journal = live.get(row.id)?.journal ?? (await Journal.load(this.#db, this.#now, row));
    return live.get(row.id) ?? new Execution(this.#parts, scope, journal);
  }
}

/** The model may always refuse its own call, but it approves one only where the toolkit lets it. */
async function answerApproval(
  { hub, toolkit, caller }: Scope,
  journal: Journal,
  answer: ElicitResult | undefined,
  { context }: Request,
): Promise<void> {
  const [approval] = await hub.approvals.getAll(journal.approvalIds());
  if (approval?.status !== "pending") return;
  if (!answer) {
    const patience = AbortSignal.any([context.signal, AbortSignal.timeout(RESUME_WAIT_MS)]);
    if (!context.elicit) await hub.approvals.wait(approval, patience);
  } else if (answer.action !== "accept" || toolkit.settings.self_approval) {
    const decision = answer.action === "accept" ? "once" : "deny";
    await hub.approvals.settle(approval.id, decision, `the model at ${caller.name}`).catch((error: unknown) => {
      if (!codeOf(error)?.startsWith("approval_")) throw error;
    });
  }
}

function ownerOf({ toolkit, caller }: Scope): string {
  return JSON.stringify([toolkit.name, caller.id]);
}

function secondsIn(env: Env, name: string, usual: number): number {
  const seconds = Number(env[name] || usual);
  if (seconds > 0 && seconds <= 86_400) return seconds;
  throw new TalariaError("config_invalid", `${name} is not a number of seconds from 1 to 86400.`, {
    hint: "Correct or unset it, and start the hub again.",
  });
}
