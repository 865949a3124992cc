import { pino, type Logger } from "pino";
import { explain } from "./errors.ts";
import type { Secrets } from "./secrets.ts";

/** `log.warn({ server }, "One plain sentence.")`. Log ids and causes, never what people wrote. */
export type Log = Pick<Logger, "debug" | "info" | "warn" | "error" | "level">;

/** Logs to stderr with secrets masked: readable lines, or JSON lines when `TALARIA_LOG_FORMAT=json`. */
export function createLog(secrets: Secrets, level: string): Log {
  const format = process.env.TALARIA_LOG_FORMAT === "json" ? (line: string): string => line : readable;
  return pino(
    {
      level: process.env.TALARIA_LOG_LEVEL?.toLowerCase() ?? level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { error: explain },
    },
    { write: (line) => void process.stderr.write(format(secrets.mask(line))) },
  );
}

function readable(line: string): string {
  const { time, level, msg, ...fields } = JSON.parse(line) as { time: string; level: string; msg: string };
  const details = Object.entries(fields).map(([key, value]) => ` ${key}=${JSON.stringify(value)}`);
  return `${time.slice(11, 19)} ${level.padEnd(5)} ${msg}${details.join("")}\n`;
}
