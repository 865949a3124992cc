// The workspace's tools as the model sees them. What they do is loaded at the first call.
import type { Config } from "../../config/load.ts";
import type { Tool } from "../tool.ts";
import { boolean, integer, oneOf, schemaOf, string } from "../tool-schema.ts";
import type { Terminal } from "./terminal.ts";

const fileTools: Tool[] = [
  {
    schema: schemaOf(
      "read_file",
      "Read numbered lines of a file. Paths are relative to your workspace. A reply line MEDIA:<path> sends a file.",
      { path: string },
      { offset: integer, limit: integer },
    ),
    readOnly: true,
    verdict: "allow",
    run: async (args, context) => await (await import("./files.ts")).readFile(args, context),
  },
  {
    schema: schemaOf("write_file", "Create or overwrite a file.", { path: string, content: string }),
    readOnly: false,
    verdict: "allow",
    run: async (args, context) => await (await import("./files.ts")).writeFile(args, context),
  },
  {
    schema: schemaOf(
      "patch",
      "Replace text that occurs once in a file.",
      { path: string, old_string: string, new_string: string },
      { replace_all: boolean },
    ),
    readOnly: false,
    verdict: "allow",
    run: async (args, context) => await (await import("./files.ts")).patchFile(args, context),
  },
  {
    schema: schemaOf(
      "search_files",
      "Search contents by regex, or list files by glob.",
      { pattern: string },
      {
        target: oneOf("content", "files"),
        path: string,
        file_glob: string,
        output_mode: oneOf("content", "files_only", "count"),
        limit: integer,
        context: integer,
        offset: integer,
      },
    ),
    readOnly: true,
    verdict: "allow",
    run: async (args, context) => await (await import("./search.ts")).searchFiles(args, context),
  },
];

export function workspaceTools(config: () => Config): {
  toolsets: Record<"file" | "terminal", () => Tool[]>;
  stop: (conversation: string) => number;
  close: () => void;
} {
  let opened: Terminal | undefined;
  async function terminal(): Promise<Terminal> {
    const { Terminal } = await import("./terminal.ts");
    return (opened ??= new Terminal());
  }
  const terminalTools: Tool[] = [
    {
      schema: schemaOf(
        "terminal",
        "Run a bash command in the workspace, in a fresh sandbox. Set network if it needs one. timeout is in seconds.",
        { command: string },
        { background: boolean, timeout: integer, workdir: string, network: boolean },
      ),
      readOnly: false,
      verdict: "ask",
      judge: async (args, turn) => await (await terminal()).judgeRun(args, turn),
      run: async (args, context) => await (await terminal()).run(args, context),
    },
    {
      schema: schemaOf(
        "process",
        "Manage background commands.",
        { action: oneOf("list", "poll", "log", "wait", "kill", "write", "close") },
        { session_id: string, data: string, timeout: integer },
      ),
      aliases: ["process_manage"],
      readOnly: false,
      verdict: "ask",
      judge: async (args, turn) => (await terminal()).judgeManage(args, turn),
      run: async (args, context) => await (await terminal()).manage(args, context),
    },
  ];
  // An owner who chose another backend wants neither commands nor files on this machine.
  const ifLocal = (tools: Tool[]) => (): Tool[] => (config().terminal.backend === "local" ? tools : []);
  return {
    toolsets: { file: ifLocal(fileTools), terminal: ifLocal(terminalTools) },
    stop: (conversation) => opened?.stop(conversation) ?? 0,
    close: () => opened?.close(),
  };
}
