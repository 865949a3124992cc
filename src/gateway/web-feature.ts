// Web pages, images and the browser, as tools. Each loads at its first use.
import { browserTools } from "../agent/browser/tools.ts";
import type { Tool } from "../agent/tool.ts";
import type { Feature, FeatureParts } from "./feature.ts";

const string = { type: "string" };
const integer = { type: "integer" };

const webExtract: Tool = {
  schema: {
    name: "web_extract",
    description: "Read up to 5 web pages or PDFs as Markdown.",
    parameters: {
      type: "object",
      properties: { urls: { type: "array", items: string }, char_limit: integer, offset: integer },
      required: ["urls"],
    },
  },
  readOnly: true,
  verdict: "allow",
  run: async (args, { turn }) => await (await import("../agent/web/extract.ts")).extract(args, turn),
};

const visionAnalyze: Tool = {
  schema: {
    name: "vision_analyze",
    description: "Look at an image, by URL or workspace path.",
    parameters: { type: "object", properties: { image_url: string, question: string }, required: ["image_url"] },
  },
  readOnly: true,
  verdict: "allow",
  run: async (args, { turn }) => await (await import("../agent/web/image.ts")).analyzeImage(args, turn),
};

export function webFeature({ runtime, config }: FeatureParts): Feature {
  const browser = browserTools(runtime, config().browser.cdp_url);
  return {
    toolsets: {
      web: () => [webExtract],
      vision: () => [visionAnalyze],
      browser: () => (config().browser.cdp_url ? browser.tools : []),
    },
    close: browser.close,
  };
}
