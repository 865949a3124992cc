// What Discord demands of a request's body.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { FLAGS, Refusal } from "./world.ts";

const MIB = 1024 * 1024;
const COMPONENTS_V2 = 1 << 15;

/** Refuses the request as malformed, which is recorded as a violation. */
export function demand(condition, what) {
  if (!condition) throw Object.assign(new Refusal(400, 50035, `Invalid Form Body: ${what}`), { violation: true });
}

export async function readBody(request) {
  const bytes = Buffer.concat(await request.toArray());
  const type = request.headers["content-type"] ?? "";
  if (!type.startsWith("multipart/")) return { body: bytes.length > 0 ? JSON.parse(bytes) : undefined, files: [] };
  const form = await new Response(bytes, { headers: { "content-type": type } }).formData();
  const files = [];
  for (const [key, file] of form) {
    if (key.startsWith("files[")) files.push({ name: file.name, data: Buffer.from(await file.arrayBuffer()) });
  }
  const tooLarge = bytes.length > 25 * MIB || files.some((file) => file.data.length > 10 * MIB);
  return { body: JSON.parse(form.get("payload_json") ?? "{}"), files, tooLarge };
}

export function checkMessage(body, files, { editing = false, interaction = false } = {}) {
  const { content, embeds = [], components = [], flags = 0, nonce = "", allowed_mentions: mentions } = body;
  demand((content ?? "").length <= 2000, "content is over 2,000 characters");
  demand((content ?? "").isWellFormed(), "content has half of a character");
  demand(editing || content?.trim() || embeds.length + files.length + components.length > 0, "the message is empty");
  demand(String(nonce).length <= 25, "the nonce is over 25 characters");
  demand(embeds.length <= 10 && files.length <= 10, "over ten embeds or files");
  const embedText = embeds.flatMap((embed) => [embed.title, embed.description, embed.footer?.text, embed.author?.name]);
  const fieldText = embeds.flatMap((embed) => embed.fields ?? []).flatMap((field) => [field.name, field.value]);
  demand([...embedText, ...fieldText].join("").length <= 6000, "embeds are over 6,000 characters");
  const atCreation = FLAGS.silent | FLAGS.voice | (interaction ? FLAGS.ephemeral : 0);
  demand(
    editing || (flags & ~(FLAGS.suppressEmbeds | COMPONENTS_V2 | atCreation)) === 0,
    "a flag that cannot be set here",
  );
  demand(!(flags & COMPONENTS_V2 && content), "content beside version 2 components");
  demand(content === undefined || mentions, "without allowed_mentions, this text could ping everyone");
  for (const kind of mentions?.parse ?? []) demand(!mentions[kind]?.length, `${kind} both parsed and listed`);
  demand(components.length <= 5 && components.every((row) => row.components.length <= 5), "too many buttons");
  const buttons = components.flatMap((row) => row.components);
  for (const { label, custom_id } of buttons) {
    demand(label?.trim() && label.length <= 80 && custom_id.length <= 100, "a button's label or id is out of bounds");
  }
  demand(new Set(buttons.map((button) => button.custom_id)).size === buttons.length, "two buttons share an id");
}

export function checkCommands(commands) {
  demand(commands.length <= 100, "over 100 commands");
  demand(new Set(commands.map(({ name }) => name)).size === commands.length, "two commands share a name");
  for (const command of commands) {
    const named = [command, ...(command.options ?? [])];
    demand(named.length <= 26, "over 25 options");
    demand(named.map((item) => item.name + item.description).join("").length <= 8000, "a command is too long");
    for (const { name, description } of named) {
      demand(/^[-_\p{Ll}\p{N}]{1,32}$/u.test(name), `${name} is not a valid name`);
      demand(description?.length >= 1 && description.length <= 100, `the description of ${name} is out of bounds`);
    }
  }
}

/** Whom a message notifies: `everyone`, and ids of roles and users. */
export function pingsOf({ content = "", allowed_mentions: allowed }, repliedTo) {
  const may = (kind, id) => !allowed || allowed.parse?.includes(kind) || allowed[kind]?.includes(id);
  const ids = (pattern, kind) => [...content.matchAll(pattern)].map((match) => match[1]).filter((id) => may(kind, id));
  return [
    ...(/@(everyone|here)/.test(content) && may("everyone") ? ["everyone"] : []),
    ...ids(/<@&(\d+)>/g, "roles"),
    ...ids(/<@!?(\d+)>/g, "users"),
    ...(repliedTo && allowed?.replied_user ? [repliedTo.author.id] : []),
  ];
}

let specCheck;

/** A check of a request against Discord's own OpenAPI description, or undefined without the test data. */
export async function loadSpecCheck(folder = process.env.TALARIA_TEST_DATA) {
  if (!folder || specCheck) return specCheck;
  const { Ajv2020 } = await import("ajv/dist/2020.js");
  const spec = JSON.parse(gunzipSync(readFileSync(join(folder, "openapi/discord.json.gz"))));
  const ajv = new Ajv2020({ strict: false, validateFormats: false, validateSchema: false }).addSchema(spec, "spec");
  const paths = Object.keys(spec.paths)
    .map((path) => ({ path, pattern: new RegExp(`^${path.replace(/\{\w+\}/g, "[^/]+")}$`) }))
    .sort((a, b) => a.path.split("{").length - b.path.split("{").length);
  specCheck = ({ method, path, query, body }) => {
    const verb = method.toLowerCase();
    const known = paths.find((item) => item.pattern.test(path) && spec.paths[item.path][verb])?.path;
    demand(known, "no such operation in the OpenAPI description");
    const { parameters = [], requestBody } = spec.paths[known][verb];
    for (const name of Object.keys(query))
      demand(
        parameters.find((item) => item.name === name),
        `unknown ${name}`,
      );
    if (!requestBody) return;
    const pointer = encodeURIComponent(known.replaceAll("/", "~1"));
    const valid = ajv.getSchema(`spec#/paths/${pointer}/${verb}/requestBody/content/application~1json/schema`);
    demand(valid(body), ajv.errorsText(valid.errors));
  };
  return specCheck;
}
