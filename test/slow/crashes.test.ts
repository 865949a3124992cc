import { expect, test } from "vitest";
import { runCampaign } from "../support/crash-campaign.ts";

test("through random kills and faults, every message gets one answer and no side effect runs twice", async () => {
  const { faults, messages, effects } = await runCampaign({ seed: 7, kills: 40 });
  expect(faults).toEqual([]);
  expect(messages).toBeGreaterThan(7);
  expect(effects).toBeGreaterThan(2);
});
