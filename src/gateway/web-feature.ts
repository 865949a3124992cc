// Web pages, images and the browser, as tools. Each loads at its first use.
import { browserTools } from "../agent/browser/tools.ts";
import { arrayOf, integer, schemaOf, string } from "../agent/tool-schema.ts";
import type { Tool } from "../agent/tool.ts";
import type { Feature, FeatureParts } from "./feature.ts";

const webExtract: Tool = {
  schema: schemaOf(
    "web_extract",
    "Read up to 5 web pages or PDFs as Markdown.",
    { urls: arrayOf(string) },
    { char_limit: integer, offset: integer },
  ),
  readOnly: true,
  verdict: "allow",
  run: async (args, { turn }) => await (await import("../agent/web/extract.ts")).extract(args, turn),
};

const visionAnalyze: Tool = {
  schema: schemaOf(
    "vision_analyze",
    "Look at an image, by URL or workspace path.",
    { image_url: string },
    { question: string },
  ),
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
