// An OpenAI-compatible `/v1/embeddings`. A text's vector counts its words in each of a few lists of like meaning.
import { json } from "node:stream/consumers";
import { serveHttp } from "../support/http.ts";

const MEANINGS = [/send|letter|courrier/gi, /erase|folder|dossier/gi, /look|cherche/gi];
const MAX_BATCH = 32;

/** `inputs` collects what it embedded. Set `padding` to serve longer vectors, as another model would, and `refused` to a pattern. */
export async function startEmbeddings(apiKey) {
  const fake = { inputs: [], padding: 1, refused: undefined };
  const http = await serveHttp(async (request, response) => {
    const { model, input } = await json(request);
    const answer = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const refuse = (status, message) => answer(status, { error: { message } });
    if (request.url !== "/v1/embeddings") return refuse(404, "Not found");
    const { authorization } = request.headers;
    if (authorization !== `Bearer ${apiKey}`) return refuse(401, `Incorrect API key provided: ${authorization}`);
    if (!model || input.length === 0 || input.includes("")) return refuse(400, "Invalid input");
    if (input.length > MAX_BATCH) return refuse(413, "The batch is too large");
    if (input.some((text) => fake.refused?.test(text))) return refuse(400, "The input is too long");
    fake.inputs.push(...input);
    const data = input.map((text, index) => {
      const counts = MEANINGS.map((words) => text.match(words)?.length ?? 0);
      return { index, embedding: [...counts, ...Array(fake.padding).fill(0.1)] };
    });
    answer(200, { data: data.reverse() });
  });
  return Object.assign(fake, { url: `${http.url}/v1`, close: http.close });
}
