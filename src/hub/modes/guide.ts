// What a model is told about scripts.

export const SHORT_GUIDE =
  "Run the body of an async TypeScript function, and get what it returns. `await tools[path](args)` gives {ok: true, data} or {ok: false, error}; an MCP tool's data is {content, structuredContent}. No network, files or imports.";

export const GUIDE = `# Scripts

\`execute\` runs the body of an async TypeScript function. You get what it returns, and its console output. Nothing is kept from one script to the next.

## Find, read, call

1. \`await tools.search({ query: "create issue" })\` gives \`{ items: [{ path, description }], total, hasMore, nextOffset }\`. Use a few English words. It also takes \`limit\`, \`offset\` and \`namespace\` (an integration; with no query, all of it is listed).
2. \`await tools.describe.tool({ path })\` gives \`inputTypeScript\`, \`outputTypeScript\` and \`typeScriptDefinitions\`. Read them before the first call.
3. \`await tools[path](args)\`, or \`await tools.github.issues.get(args)\`.

\`await tools.executor.integrations.list()\` lists the integrations. \`tools\` itself cannot be listed.

## Results

A call gives \`{ ok: true, data }\` or \`{ ok: false, error: { code, message, retryable } }\`, so check \`ok\`.

- MCP tool: \`data\` is the whole result. Read \`data.structuredContent\` or \`data.content[0].text\`.
- OpenAPI operation: parameters go at the top level and the payload under \`body\`. \`data\` is the response, and \`http\` has \`status\` and \`headers\`.
- After \`upstream_outcome_unknown\` or a timeout, the call may have run. Check before you repeat it.

Filter and count in the script, and return only what you need: text past 30,000 characters is cut. \`Promise.all\` runs calls together.

\`emit(value)\` adds a value, an MCP content block or a downloaded file (\`_tag: "ToolFile"\`) to the reply. Emit files and images; never return their base64.

## Approvals

Some calls need a person's approval. The script then waits, or \`execute\` replies that it is paused and says how to go on. Going on repeats no call. Do not rewrite a paused script, as a changed one starts from the top. A refused call throws.

## Limits

There is no fetch, import, file system, timer, URL, Intl, Buffer or crypto. \`atob\` and \`btoa\` exist. Time and memory are capped. A script cannot change integrations or policy.`;
