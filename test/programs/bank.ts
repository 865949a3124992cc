// The bank over stdio, with a tool that ends the process in the middle of its call.
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { bankServer, newBank } from "../fakes/bank.ts";

const bank = newBank(() => process.env.BANK_PIN);
bank.tools.crash = { run: () => process.exit(1) };
await bankServer(bank).connect(new StdioServerTransport());
