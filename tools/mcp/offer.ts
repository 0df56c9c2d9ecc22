import { basename } from "node:path";
import { hash } from "../../core/hash.js";
import type { TaskContext } from "../../core/task.js";
import { clipMiddle } from "../../core/text.js";
import { describedIn, type Tool } from "../../core/tool.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { mountCommand } from "../../sandbox/own-command.js";
import type { OfferedTools } from "../offered.js";
import { ROOT, type Server, startServer } from "./server.js";

const SHOWN_CHARACTERS = 100_000;

export interface McpSettings {
  mcp: [string, ...string[]];
  include: string[];
}

/** Makes an MCP server's tools into a task's. Each episode gets a server of its own, from its first call on. */
export async function offerServer(
  { mcp, include }: McpSettings,
  source: string,
  context: TaskContext,
): Promise<OfferedTools> {
  const sandbox = await chooseSandbox(context);
  const place = { target: ROOT, mode: "scratch" } as const;
  const program = await mountCommand({ command: mcp, include, dir: context.dir, place, source });
  const start = (): Promise<Server> => startServer(mcp.map((word) => basename(word)).join(" "), program, sandbox);
  const list = async (): Promise<[Server, Awaited<ReturnType<Server["tools"]>>]> => {
    const server = await start();
    return [server, await server.tools().finally(server.close)];
  };
  const [{ version, instructions }, listed] = await list().catch(async (error: unknown) => {
    await program.close();
    throw error;
  });
  const definitions = listed.map(
    ({ name, description, inputSchema }): Omit<Tool, "call"> => ({
      name,
      docstring: description ?? "",
      arguments: Object.entries(describedIn(inputSchema)).map(([path, text]) => ({
        name: path,
        description: text,
        type: "",
        required: false,
      })),
      parameters: inputSchema,
    }),
  );
  return {
    definitions,
    instructions,
    identity: { version, files: program.files, tools: hash(definitions) },
    open() {
      let server: Promise<Server> | undefined;
      const call = async (name: string, input: Record<string, unknown>): Promise<string> => {
        server ??= start();
        return clipMiddle(await (await server).call(name, input), SHOWN_CHARACTERS);
      };
      return {
        tools: definitions.map((tool) => ({ ...tool, call: (input) => call(tool.name, input) })),
        close: async () => (await server?.catch(() => undefined))?.close(),
      };
    },
    close: program.close,
  };
}
