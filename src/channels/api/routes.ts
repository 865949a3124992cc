// The OpenAI-compatible endpoint.
import type { Config } from "../../config/load.ts";
import { readBody } from "../../http/body.ts";
import { ANSWERED, type App } from "../../http/listen.ts";
import { digest } from "../../runtime/digest.ts";
import { codeOf, explain } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Line } from "../line.ts";
import { CompletionReply, errorBody, MODEL_NAME, sendJson } from "./reply.ts";
import { parseCompletion, saidIn, type Completion } from "./request.ts";

const MIN_KEY_LENGTH = 16;
const MAX_BODY_BYTES = 32 * 1024 * 1024;

export function addApiRoutes(app: App, line: Line, runtime: Runtime, config: () => Config): void {
  app.use("/v1/*", async (c, next) => {
    const refusal = refusalOf(c.env.incoming.headers.authorization, config().channels.apiServer?.key);
    return refusal ? c.json(errorBody("invalid_api_key", refusal), 401) : await next();
  });

  app.get("/v1/models", (c) =>
    c.json({ object: "list", data: [{ id: MODEL_NAME, object: "model", created: 0, owned_by: "talaria" }] }),
  );

  app.post("/v1/chat/completions", async ({ env: { incoming, outgoing } }) => {
    const left = new AbortController();
    outgoing.on("close", () => outgoing.writableEnded || left.abort());
    let request: Completion;
    try {
      request = parseCompletion(new TextDecoder().decode(await readBody(incoming, MAX_BODY_BYTES)));
    } catch (error) {
      sendJson(outgoing, codeOf(error) === "too_large" ? 413 : 400, errorBody("invalid_request_error", explain(error)));
      return ANSWERED;
    }
    const reply = new CompletionReply(
      outgoing,
      request,
      config().channels.display(line.name).show_reasoning,
      runtime.now(),
    );
    reply.end(
      await line.ask(saidIn(request, line.name, runtime.home), {
        signal: left.signal,
        show: (event) => reply.show(event),
      }),
    );
    return ANSWERED;
  });

  app.all("/v1/*", (c) => c.json(errorBody("not_found", "Talaria serves /v1/chat/completions and /v1/models."), 404));
}

function refusalOf(authorization: string | undefined, key: string | undefined): string | undefined {
  if (key === undefined || key.length < MIN_KEY_LENGTH) {
    return `This endpoint is off. Set API_SERVER_KEY, of ${MIN_KEY_LENGTH} characters or more, in the home's .env file.`;
  }
  // Hashes are compared, so the time taken tells nothing of the key.
  const isRight = digest(authorization?.replace(/^Bearer +/i, "") ?? "") === digest(key);
  return isRight ? undefined : "The key is missing or wrong. Send API_SERVER_KEY as a bearer token.";
}
