// RFC 8628: the person types a code on any device, while we ask the server whether they have.
import * as z from "zod";
import { codeOf, TalariaError } from "../../runtime/errors.ts";
import { sleep } from "../../runtime/time.ts";
import { postAsClient, Refusal, requestTokens, type Grant } from "./endpoint.ts";
import type { Attempt, Prompt } from "./login.ts";
import { chooseClient, DEVICE_GRANT } from "./register.ts";
import { loginFailed, secureUrl, type OAuthTarget } from "./target.ts";

const DeviceAnswer = z.object({
  device_code: z.string(),
  user_code: z.string(),
  verification_uri: z.url(),
  verification_uri_complete: z.url().optional(),
  interval: z.coerce.number().min(1).max(300).catch(5),
});

export async function startDeviceFlow(
  target: OAuthTarget,
  found: Omit<Grant, "client">,
  attempt: Attempt,
): Promise<Prompt> {
  const { server, scope, resource } = found;
  const endpoint = server.device_authorization_endpoint;
  if (!endpoint) throw loginFailed(target, "it does not offer the device flow.", "Log in with --flow browser.");
  const grant = { ...found, client: await chooseClient(target, found) };
  const answer = DeviceAnswer.safeParse(await postAsClient(target, grant, endpoint, { scope, resource }));
  if (!answer.success) throw loginFailed(target, `${endpoint} answered without a code.`);
  const { device_code, user_code, verification_uri, verification_uri_complete } = answer.data;
  const url = secureUrl(target, verification_uri_complete ?? verification_uri).href;

  async function poll(seconds: number): Promise<void> {
    for (;;) {
      await sleep(seconds * 1000, attempt.signal);
      try {
        return await attempt.save(grant, await requestTokens(target, grant, { grant_type: DEVICE_GRANT, device_code }));
      } catch (error) {
        const refusal = error instanceof Refusal ? error.error : undefined;
        if (refusal === "slow_down" || codeOf(error) === "oauth_unavailable") seconds += 5;
        else if (refusal !== "authorization_pending") throw error;
      }
    }
  }

  poll(answer.data.interval).catch(attempt.fail);
  return {
    url,
    userCode: user_code,
    finish: () =>
      Promise.reject(new TalariaError("wrong_redirect", `Nothing needs pasting: enter ${user_code} at ${url}`)),
  };
}
