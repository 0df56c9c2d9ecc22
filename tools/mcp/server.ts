import type { Readable } from "node:stream";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CallToolResultSchema, ErrorCode, McpError, type Tool } from "@modelcontextprotocol/sdk/types.js";
import { join, quote } from "shlex";
import { messageOf, Outage } from "../../core/errors.js";
import type { Mounted } from "../../sandbox/installed.js";
import { pathMap } from "../../sandbox/path-map.js";
import type { Sandbox } from "../../sandbox/sandbox.js";
import { endOf } from "../../system/process.js";

export const ROOT = "/work";
const TIMEOUT = { timeout: 120_000 };
const FAULTS: number[] = [ErrorCode.ConnectionClosed, ErrorCode.RequestTimeout];
/** Many servers give the code of an internal error for a wrong call too. */
const WRONG_CALL = /invalid|required|expected|must |missing|unknown|not found|no such|denied|not allowed/i;
const NO_NETWORK =
  /network is unreachable|ENETUNREACH|ECONNREFUSED|connection refused|EAI_AGAIN|ENOTFOUND|failure in name resolution|name or service not known|fetch failed/i;

/** A running MCP server. Its death or silence is thrown as an `Outage`. */
export interface Server {
  version: string;
  /** What it asks its clients to tell the model. */
  instructions: string | undefined;
  tools(): Promise<Tool[]>;
  call(name: string, input: Record<string, unknown>): Promise<string>;
  close(): Promise<void>;
}

export async function startServer(name: string, { command, mounts }: Mounted, sandbox: Sandbox): Promise<Server> {
  const launch = await sandbox.launch({ cwd: ROOT, mounts });
  const paths = pathMap(launch.moved ?? {});
  const transport = new StdioClientTransport({
    command: launch.file,
    args: [...launch.args, "-c", `cd ${quote(paths.real(ROOT))} && exec ${join(command.map(paths.real))}`],
    env: launch.env as Record<string, string>,
    stderr: "pipe",
  });
  const stderr = endOf(transport.stderr as Readable, 1000);
  const client = new Client({ name: "promptgrid", version: "1" });
  const close = async (): Promise<void> => {
    await client.close();
    await launch.cleanUp?.(true);
  };
  const failed = (what: string, error: unknown): never => {
    throw new Outage(`The MCP server \`${name}\` ${what}: ${messageOf(error)}\n${stderr()}`.trim());
  };
  await client.connect(transport, TIMEOUT).catch(async (error: unknown) => {
    await close();
    failed("did not start", error);
  });

  return {
    version: client.getServerVersion()?.version ?? "",
    instructions: client.getInstructions(),
    close,
    async tools() {
      const tools: Tool[] = [];
      for (let cursor: string | undefined; ; ) {
        const page = await client
          .listTools({ cursor }, TIMEOUT)
          .catch((error) => failed("did not list its tools", error));
        tools.push(...page.tools);
        if (!page.nextCursor || page.nextCursor === cursor) return tools;
        cursor = page.nextCursor;
      }
    },
    async call(tool, input) {
      const params = { name: tool, arguments: JSON.parse(paths.real(JSON.stringify(input))) };
      try {
        const result = await client.request({ method: "tools/call", params }, CallToolResultSchema, TIMEOUT);
        const parts = result.content.map((part) => {
          if (part.type === "resource" && "text" in part.resource) return part.resource.text;
          return part.type === "text" ? part.text : `[${part.type}, which is not shown]`;
        });
        const text = parts.join("\n") || JSON.stringify(result.structuredContent) || "(no output)";
        if (result.isError && NO_NETWORK.test(text)) throw new Error(text);
        return paths.shown(result.isError ? `ERROR: ${text}` : text);
      } catch (error) {
        const words = messageOf(error);
        if (NO_NETWORK.test(words)) return failed(`needs a network for ${tool}, and the sandbox has none`, error);
        const isOurs =
          error instanceof McpError &&
          (FAULTS.includes(error.code) || (error.code === ErrorCode.InternalError && !WRONG_CALL.test(words)));
        return error instanceof McpError && !isOurs
          ? `ERROR: ${paths.shown(words)}`
          : failed(`failed in ${tool}`, error);
      }
    },
  };
}
