// The thread that reads one document.
import { parentPort, workerData } from "node:worker_threads";
import type { Job, Readable } from "./readable.ts";

async function read(job: Job): Promise<Readable> {
  if ("html" in job) return (await import("./html.ts")).markdownOf(job.html, job.url);
  const { extractText, getDocumentProxy } = await import("unpdf");
  const pdf = await getDocumentProxy(new Uint8Array(job.pdf), { verbosity: 0 });
  return { text: (await extractText(pdf)).text.join("\n\n") };
}

parentPort?.postMessage(await read(workerData as Job), []);
