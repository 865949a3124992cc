// The thread that reads documents, one at a time. A failure ends it.
import { parentPort } from "node:worker_threads";
import type { Job, Readable } from "./readable.ts";

async function read(job: Job): Promise<Readable> {
  if ("html" in job) return (await import("./html.ts")).markdownOf(job.html, job.url, job.isWhole);
  if ("docx" in job) return { text: await (await import("./docx.ts")).docxText(job.docx) };
  const { extractText, getDocumentProxy } = await import("unpdf");
  const pdf = await getDocumentProxy(new Uint8Array(job.pdf), { verbosity: 0 }).catch(rethrow);
  const { text: pages } = await extractText(pdf);
  await pdf.loadingTask.destroy();
  return { text: pages.join("\n\n"), pages };
}

/** What pdf.js throws is no true Error, and Node would bury its message in a lecture about promises. */
function rethrow({ message }: Error): never {
  throw new Error(message);
}

parentPort?.on("message", (job: Job) => void read(job).then((result) => parentPort?.postMessage(result, [])));
