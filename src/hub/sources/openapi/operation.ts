// What a request needs to know of one operation. This is stored with each tool.

/** How a value is written, in OpenAPI's words. `json` is for a parameter that has `content` instead of a style. */
export interface Serialization {
  style: string;
  explode: boolean;
  allowReserved?: true;
}

export interface Parameter extends Serialization {
  name: string;
  in: "path" | "query" | "header" | "cookie";
  /** The tool's argument, where it could not have the parameter's name. */
  argument?: string;
}

export interface Body {
  type: string;
  /** The fields of a form that hold files. */
  files?: string[];
  /** What the spec says of single fields of a form. */
  fields?: Record<string, Partial<Serialization> & { contentType?: string }>;
}

export interface Operation {
  method: string;
  path: string;
  /** Its own server, if that is not the integration's. */
  server?: string;
  parameters: Parameter[];
  /** The first is the default. */
  bodies: Body[];
  accept: string;
}

export type BodyKind = "json" | "form" | "multipart" | "text" | "binary";

export function kindOfMedia(mediaType: string): BodyKind {
  const type = mediaType.split(";")[0]?.trim().toLowerCase() ?? "";
  if (/[/+]json$/.test(type)) return "json";
  if (type === "application/x-www-form-urlencoded") return "form";
  if (type.startsWith("multipart/")) return "multipart";
  return /^text\/|[/+]xml$|json|yaml|javascript|graphql|sql$/.test(type) ? "text" : "binary";
}
