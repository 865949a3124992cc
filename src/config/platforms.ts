import type { Env } from "../runtime/runtime.ts";
import type { YamlFile } from "./yaml-file.ts";

export const platformKeys = {};

export type PlatformsSettings = object;

export function readPlatforms(_keys: object, _env: Env, _file: YamlFile): PlatformsSettings {
  return {};
}
