import { openAsBlob } from "node:fs";
import { resolveEndpoint, type Endpoint } from "../config/model-endpoint.ts";
import type { ModelsSettings } from "../config/models.ts";
import { createFetch } from "../http/fetch.ts";
import { explain, TalariaError } from "../runtime/errors.ts";
import { isObject } from "../runtime/json.ts";
import type { Env, Runtime } from "../runtime/runtime.ts";
import { Connection } from "./connection.ts";

const DEFAULT_MODELS = { groq: "whisper-large-v3-turbo", openai: "whisper-1", mistral: "voxtral-mini-latest" };
type Service = keyof typeof DEFAULT_MODELS;

/** The services tell the format by the file's name. */
const EXTENSIONS: Record<string, string> = { mpeg: "mp3", "x-wav": "wav", wave: "wav", "x-m4a": "m4a", opus: "ogg" };
const TIMEOUT_MS = 120_000;

export async function transcribe(
  runtime: Runtime,
  settings: ModelsSettings,
  recording: { path: string; mediaType: string },
  signal: AbortSignal,
): Promise<string | undefined> {
  const service = chosenService(settings, runtime.env);
  if (!service) return undefined;
  const { stt } = settings;
  const endpoint = endpointOf(service, settings, runtime.env);
  const language = stt[service].language ?? stt.language;
  const subtype = /\/([\w-]+)/.exec(recording.mediaType.toLowerCase())?.[1] ?? "ogg";
  try {
    if (endpoint.problem) throw new Error(endpoint.problem);
    const form = new FormData();
    const audio = await openAsBlob(recording.path, { type: recording.mediaType });
    form.set("file", audio, `recording.${EXTENSIONS[subtype] ?? subtype}`);
    form.set("model", stt[service].model ?? stt.model ?? DEFAULT_MODELS[service]);
    if (language) form.set("language", language);
    const deadline = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
    const response = await new Connection(endpoint, runtime, createFetch()).post(
      "/audio/transcriptions",
      form,
      deadline,
    );
    const answer = await response.json();
    if (!isObject(answer) || typeof answer.text !== "string") throw new Error("the answer held no text");
    return answer.text.trim();
  } catch (cause) {
    signal.throwIfAborted();
    throw new TalariaError("transcription_failed", `The recording could not be transcribed (${explain(cause)}).`, {
      hint: "Check the stt settings in config.yaml.",
    });
  }
}

/** Recordings leave the machine only for a service that was set up for them: a key meant for chat is not enough. */
function chosenService({ stt }: ModelsSettings, env: Env): Service | undefined {
  const services = Object.keys(DEFAULT_MODELS) as Service[];
  if (!stt.enabled) return undefined;
  if (stt.provider) return services.find((name) => name === stt.provider?.toLowerCase());
  const configured = services.find((name) => stt[name].base_url ?? stt[name].api_key);
  return configured ?? (env.VOICE_TOOLS_OPENAI_KEY || env.STT_OPENAI_BASE_URL ? "openai" : undefined);
}

function endpointOf(service: Service, settings: ModelsSettings, env: Env): Endpoint {
  const isOpenAi = service === "openai";
  const base_url = settings.stt[service].base_url ?? (isOpenAi ? env.STT_OPENAI_BASE_URL : undefined);
  const api_key = settings.stt[service].api_key ?? (isOpenAi ? env.VOICE_TOOLS_OPENAI_KEY : undefined);
  return resolveEndpoint({ provider: base_url ? "custom" : service, base_url, api_key }, settings, env);
}
