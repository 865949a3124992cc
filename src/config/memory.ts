import * as z from "zod";
import { amount, choice, flag, mapOf, section, textList } from "./fields.ts";

export const memoryKeys = {
  memory: section({
    memory_enabled: flag.default(true),
    user_profile_enabled: flag.default(true),
    memory_char_limit: amount.default(2200),
    user_char_limit: amount.default(1375),
    write_approval: flag.default(false),
  }),
  skills: section({
    external_dirs: textList.default([]),
    disabled: textList.default([]),
    write_approval: flag.default(false),
    config: mapOf(z.unknown()),
  }),
  sessions: section({
    search: choice(["audience", "all"]).default("audience"),
    auto_prune: flag.default(false),
    retention_days: amount.refine((days) => days >= 1, "expected at least 1").default(90),
  }),
};
