import type { Image } from "../model/types.ts";
import { explain } from "../runtime/errors.ts";
import type { Talk } from "./turn.ts";

const SYSTEM = "Describe the image fully for someone who cannot see it. Copy any text in it exactly.";

/** A message's content with its images: as they are if the model takes them, else as the vision model describes them. */
export async function showImages(
  talk: Talk,
  content: string,
  images: Image[] = [],
): Promise<{ content: string; images?: Image[] }> {
  if (images.length === 0) return { content };
  if ((await talk.models.facts(talk.choice)).takesImages) return { content, images };
  const descriptions = await Promise.all(images.map((image) => describe(talk, image, content)));
  return { content: [content, ...descriptions].join("\n\n") };
}

async function describe({ models, transcript, signal }: Talk, image: Image, context: string): Promise<string> {
  const content = `It came with this text:\n${context.slice(0, 2000)}`;
  try {
    const messages = [{ role: "user" as const, content, images: [image] }];
    const reply = await models.complete({ task: "vision", system: SYSTEM, messages, tools: [], signal });
    await transcript.recordUsage(reply);
    return `[An image, described by a vision model]\n${reply.message.content}`;
  } catch (error) {
    signal.throwIfAborted();
    return `[An image that could not be described. Tell the person. ${explain(error)}]`;
  }
}
