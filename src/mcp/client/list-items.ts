// The items of a server's lists. A field of the wrong kind is dropped: strict clients refuse a whole list over one, and
// behind the hub that list holds other servers' items too.
import * as z from "zod";
import { isObject } from "../../runtime/json.ts";

function lenient<Shape extends z.ZodType>(shape: Shape): z.ZodCatch<z.ZodOptional<Shape>> {
  return shape.optional().catch(undefined);
}

const text = lenient(z.string());
const flag = lenient(z.boolean());

const Icon = z.looseObject({
  src: z.string(),
  mimeType: text,
  sizes: lenient(z.array(z.string())),
  theme: lenient(z.enum(["light", "dark"])),
});

const described = { title: text, description: text, icons: lenient(z.array(Icon)), _meta: lenient(z.looseObject({})) };

/** Up to 2025-11-25, the schema of a property must be an object, where JSON Schema also has `true` and `false`. */
const Property = z.unknown().transform((schema) => (isObject(schema) ? schema : schema === false ? { not: {} } : {}));

const Schema = z.looseObject({
  $schema: text,
  properties: lenient(z.record(z.string(), Property)),
  required: lenient(z.array(z.string())),
});

export const ListedTool = z.looseObject({
  name: z.string().min(1),
  ...described,
  inputSchema: Schema.catch({}).transform((schema) => ({ ...schema, type: "object" })),
  outputSchema: lenient(Schema),
  annotations: lenient(
    z.looseObject({
      title: text,
      readOnlyHint: flag,
      destructiveHint: z
        .boolean()
        .optional()
        .catch(({ value }) => (value === null ? undefined : true)),
      idempotentHint: flag,
      openWorldHint: flag,
    }),
  ),
});

export const ListedPrompt = z.looseObject({
  name: z.string(),
  ...described,
  arguments: lenient(z.array(z.looseObject({ name: z.string(), title: text, description: text, required: flag }))),
});

const Resource = z.looseObject({
  name: text,
  ...described,
  mimeType: text,
  size: lenient(z.number()),
  annotations: lenient(
    z.looseObject({
      audience: lenient(z.array(z.enum(["user", "assistant"]))),
      priority: lenient(z.number().min(0).max(1)),
      lastModified: lenient(z.iso.datetime({ offset: true })),
    }),
  ),
});

export const ListedResource = Resource.extend({ uri: z.string() }).transform((item) => ({
  ...item,
  name: item.name ?? item.uri,
}));

export const ListedTemplate = Resource.extend({ uriTemplate: z.string() }).transform((item) => ({
  ...item,
  name: item.name ?? item.uriTemplate,
}));
