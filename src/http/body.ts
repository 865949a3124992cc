import type { IncomingMessage } from "node:http";
import { TalariaError } from "../runtime/errors.ts";

/** Throws `too_large`. What comes past the limit is read and dropped, so that the client gets a refusal and not a reset. */
export function readBody(request: IncomingMessage, maxBytes: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= maxBytes) return void chunks.push(chunk);
      chunks.length = 0;
      reject(new TalariaError("too_large", `The request is larger than ${maxBytes / 1024 / 1024} MiB.`));
    });
    request.on("end", () => resolve(Buffer.concat(chunks)));
    request.on("error", reject);
  });
}
