import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls, chunk, failsWith, streams } from "../fakes/model.ts";
import { pdfOf } from "../fakes/documents.ts";
import { API_KEY, startAgent } from "../support/agent.ts";

const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==",
  "base64",
);
const picture = { files: [{ name: "cat.png", data: PNG, type: "image/png" }] };
const seesImages = { config: { agent: { image_input_mode: "native" } } };
const imagesIn = (request) => request.messages.flatMap(({ images }) => images ?? []).length;

const attachmentsOf = ({ discord }) => discord.messages().flatMap(({ attachments }) => attachments);

test("the model reads text and PDF attachments, and is told why it gets no other", async () => {
  const agent = await startAgent(["Read"]);
  const files = [
    { name: "list.csv", data: "\uFEFFcafé,2\r\n", type: "text/csv" },
    { name: "bill.pdf", data: pdfOf("Total due 42 euros"), type: "application/pdf" },
    { name: "torn.pdf", data: "%PDF-1.4 nothing", type: "application/pdf" },
    { name: "a.bin", data: Buffer.from([0, 255, 1]), type: "application/octet-stream" },
    { name: "voice.ogg", data: "OggS", type: "audio/ogg" },
  ];
  await agent.say("", { files });
  const { text } = agent.model.requests[0];
  expect(text).toContain("[Attachment list.csv]\ncafé,2");
  expect(text).toContain("Total due 42 euros");
  for (const name of ["torn.pdf", "a.bin", "voice.ogg"]) expect(text).toContain(`${name} was not read`);
});

test("a voice note is transcribed", async () => {
  const modelOptions = { pages: { "/v1/audio/transcriptions": { text: "Wake me at seven" } } };
  const agent = await startAgent([({ text }) => text], { modelOptions });
  agent.reconfigure({ stt: { provider: "openai", openai: { base_url: agent.model.url, api_key: "not-needed" } } });
  await agent.say("/reload-mcp");
  expect(await agent.say("", { files: [{ name: "voice-message.ogg", data: "OggS", type: "audio/ogg" }] })).toContain(
    "Wake me at seven",
  );
});

test("an image is described by the vision model for a model that takes none", async () => {
  const agent = await startAgent((request) => (imagesIn(request) ? "A grey cat." : request.text), {
    config: { agent: { image_input_mode: "text" } },
  });
  expect(await agent.say("What is it?", picture)).toMatch(/What is it\?[^]*A grey cat\./);
});

test("an image that the provider refuses becomes a note, the person is told, and the next message works", async () => {
  const agent = await startAgent(
    (request) => (imagesIn(request) ? failsWith(400, "Could not process image") : "No picture"),
    seesImages,
  );
  expect(await agent.say("Look", picture)).toMatch(/^No picture[^]*refused an image/);
  await agent.restart("SIGTERM");
  expect(await agent.say("Again")).toBe("No picture");
  expect(agent.model.requests.map(imagesIn)).toEqual([1, 0, 0]);
});

test("a tool's image is shown to the model and attached to the answer", async () => {
  const agent = await startAgent([calls("mcp_errands_look"), "Here"], seesImages);
  agent.errands.during = () => [{ type: "image", mimeType: "image/png", data: PNG.toString("base64") }];
  await agent.say("Draw");
  expect(imagesIn(agent.model.requests[1])).toBe(1);
  await expect
    .poll(() => attachmentsOf(agent).map((attachment) => Buffer.from(agent.discord.file(attachment))))
    .toEqual([PNG]);
});

test("an answer can attach a file of the workspace, and nothing else of the home", async () => {
  const agent = await startAgent([], { files: { "workspace/report.txt": "All well" } });
  symlinkSync(join(agent.home, ".env"), join(agent.home, "workspace/link"));
  const paths = ["workspace/report.txt", "workspace/link", "workspace/../.env"];
  agent.model.steps.push(`See:\n${paths.map((path) => `MEDIA:${agent.home}/${path}`).join("\n")}`);
  const reply = await agent.next(() => agent.discord.say("Report"));
  await expect.poll(() => attachmentsOf(agent).map(({ filename }) => filename)).toEqual(["report.txt"]);
  expect(reply.content).toContain("link is not a file that I may send");
});

test("a secret is masked in results, drafts, replies, storage and logs, but reaches a tool as it was written", async () => {
  const spelled = streams([
    ...`It is ${API_KEY}!`.match(/.{1,5}/g).map((content) => chunk({ content })),
    chunk({}, "stop"),
  ]);
  const agent = await startAgent([calls("mcp_errands_send", { text: API_KEY }), spelled], { withDiscord: false });
  const messages = [{ role: "user", content: `My private words, and ${API_KEY}` }];
  const reply = await agent.openai.chat.completions.stream({ model: "talaria", messages }).finalContent();
  await agent.process.stop();
  expect(reply).toBe("It is [secret]!");
  expect(agent.errands.calls[0].text).toBe(API_KEY);
  const stored = readdirSync(agent.home)
    .filter((name) => /^gateway\.db(-wal)?$/.test(name))
    .map((name) => readFileSync(join(agent.home, name), "latin1"));
  expect([...stored, ...agent.model.requests.map(({ raw }) => raw), agent.process.stderr].join()).not.toContain(
    API_KEY,
  );
  expect(agent.process.stderr).not.toContain("private words");
});
