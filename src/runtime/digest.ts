import { hash, randomBytes } from "node:crypto";

/** 256 random bits, safe in a URL. */
export function randomToken(): string {
  return randomBytes(32).toString("base64url");
}

/** What is stored in place of a random token. A password needs a slow hash instead. */
export function digest(token: string): string {
  return hash("sha256", token, "base64url");
}
