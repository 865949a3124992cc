import type { Env } from "../runtime/runtime.ts";
import type { YamlFile } from "./yaml-file.ts";

export const modelKeys = {};

export type ModelsSettings = object;

export function readModels(_keys: object, _env: Env, _file: YamlFile): ModelsSettings {
  return {};
}
