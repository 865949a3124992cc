import type * as z from "zod";
import { section, text } from "./fields.ts";

const httpUrl = text.refine((url) => /^https?:\/\//i.test(url) && URL.canParse(url), "expected an http or https URL");

const embeddings = section({ base_url: httpUrl.optional(), model: text.optional(), api_key: text.optional() }).refine(
  ({ base_url, model }) => (base_url === undefined) === (model === undefined),
  "expected both base_url and model",
);

export type EmbeddingsSettings = z.output<typeof embeddings>;

export const searchKeys = { embeddings };
