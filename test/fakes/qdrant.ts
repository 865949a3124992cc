// The REST routes of Qdrant that the documents server uses, with its refusals.
import { text } from "node:stream/consumers";
import { serveHttp } from "../support/http.ts";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const DONE = { operation_id: 1, status: "completed" };

const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);

/** `requests` collects `{method, route, body}`, with the route as the OpenAPI description spells it. */
export async function startQdrant(apiKey) {
  const fake = { collections: new Map(), requests: [], isDown: false };

  function inCollection({ size, points }, action, body) {
    const passes = ({ payload }) =>
      (body.filter?.must ?? []).every(({ key, match }) => [payload[key]].flat().includes(match.value));
    const chosen = [...points.values()].filter((point) => passes(point) && (body.points?.includes(point.id) ?? true));
    const vectors = action === "PUT /points" ? body.points.map(({ vector }) => vector) : [body.query];
    const wrong = vectors.find((vector) => vector && vector.length !== size);
    if (wrong) return [400, `Wrong input: Vector dimension error: expected dim: ${size}, got ${wrong.length}`];
    switch (action) {
      case "PUT /index":
        return [200, DONE];
      case "PUT /points":
        if (!body.points.every(({ id }) => UUID.test(id) || Number.isInteger(id))) return [400, "Invalid point ID"];
        for (const point of body.points) points.set(point.id, point);
        return [200, DONE];
      case "POST /points/delete":
        for (const { id } of chosen) points.delete(id);
        return [200, DONE];
      case "POST /points/count":
        return [200, { count: chosen.length }];
      case "POST /points/query": {
        const scored = chosen
          .map(({ id, vector, payload }) => ({
            id,
            score: dot(vector, body.query),
            ...(body.with_payload && { payload }),
          }))
          .filter(({ score }) => score >= (body.score_threshold ?? -1));
        return [200, { points: scored.sort((a, b) => b.score - a.score).slice(0, body.limit ?? 10) }];
      }
      default:
        return [404, "Not found"];
    }
  }

  function answer(name, action, body) {
    const collection = fake.collections.get(name);
    if (action === "GET /exists") return [200, { exists: collection !== undefined }];
    if (action === "PUT ") {
      if (collection) return [409, `Wrong input: Collection \`${name}\` already exists!`];
      fake.collections.set(name, { size: body.vectors.size, points: new Map() });
      return [200, true];
    }
    return collection ? inCollection(collection, action, body) : [404, `Collection \`${name}\` doesn't exist!`];
  }

  const http = await serveHttp(async (request, response) => {
    const body = JSON.parse((await text(request)) || "null");
    if (fake.isDown) return void response.writeHead(503).end("Service unavailable");
    if (request.headers["api-key"] !== apiKey) return void response.writeHead(401).end("Invalid API key or JWT");
    const [, name, rest] = request.url.match(/^\/collections\/([^/?]+)([^?]*)/);
    fake.requests.push({ method: request.method, route: `/collections/{collection_name}${rest}`, body });
    const [status, result] = answer(name, `${request.method} ${rest}`, body);
    const reply = status === 200 ? { result, status: "ok" } : { status: { error: result } };
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ ...reply, time: 0 }));
  });
  return Object.assign(fake, { url: http.url, close: http.close });
}
