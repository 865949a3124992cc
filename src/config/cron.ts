import { amount, flag, section, text } from "./fields.ts";

export const cronKeys = {
  cron: section({
    /** Unset, a run may make one-shots only. */
    allow_agent_scheduling: flag.optional(),
    wrap_response: flag.default(false),
    model: text.optional(),
    model_provider: text.optional(),
    catch_up_missed: flag.default(false),
    max_parallel_jobs: amount.default(0),
    output_retention: amount.default(50),
    script_timeout_seconds: amount.default(3600),
    run_timeout_seconds: amount.default(1200),
  }),
};
