/** The parts of a text that has the form of a command. A channel's gate and the gateway must read it alike. */
export function parseCommand(text: string): { name: string; argument: string } | undefined {
  const [, typed, argument = ""] = /^\s*\/([\w-]+)(?:\s+(.*))?$/s.exec(text) ?? [];
  return typed ? { name: typed.toLowerCase().replaceAll("_", "-"), argument: argument.trim() } : undefined;
}
