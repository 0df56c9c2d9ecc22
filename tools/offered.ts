import { InputError } from "../core/errors.js";
import type { TaskContext } from "../core/task.js";
import type { Tool, ToolDefinition } from "../core/tool.js";
import type { Mount } from "../core/workspace.js";
import type { McpSettings } from "./mcp/offer.js";

/** Tools that a user's task gives its agent. */
export interface OfferedTools {
  definitions: ToolDefinition[];
  identity: Record<string, unknown>;
  /** What their servers ask that the model be told. */
  instructions?: string;
  /** Tries them out, so that a broken one is found before money is spent. */
  check?(): Promise<void>;
  /** One episode's tools. Their sandbox starts at the first call, in `/work`. */
  open(options?: { mounts?: Mount[] }): { tools: Tool[]; close(): Promise<void> };
  close(): Promise<void>;
}

/** Bundles, by their paths, and MCP servers. `source` is the file that lists them. */
export async function offerTools(
  entries: readonly (string | McpSettings)[],
  source: string,
  context: TaskContext,
): Promise<OfferedTools> {
  const paths = entries.filter((entry) => typeof entry === "string");
  const parts: OfferedTools[] = paths.length
    ? [await (await import("./bundles/offer.js")).offerBundles(paths, context)]
    : [];
  const identity = { ...parts[0]?.identity };
  const close = async (): Promise<void> => void (await Promise.all(parts.map((part) => part.close())));
  for (const [index, entry] of entries.entries()) {
    if (typeof entry === "string") continue;
    const server = await (await import("./mcp/offer.js")).offerServer(entry, `${source}: tools.${index}`, context);
    parts.push(server);
    identity.mcp = [identity.mcp ?? [], server.identity].flat();
  }
  const definitions = parts.flatMap((part) => part.definitions);
  const twin = definitions.find(({ name }, index) => definitions.findIndex((other) => other.name === name) < index);
  if (twin) {
    await close();
    throw new InputError(`${source}: two of its tools are named ${twin.name}. Leave out a server or a bundle.`);
  }
  return {
    definitions,
    instructions: parts.flatMap((part) => part.instructions || []).join("\n\n"),
    identity,
    close,
    check: async () => void (await Promise.all(parts.map((part) => part.check?.()))),
    open(options) {
      const opened = parts.map((part) => part.open(options));
      return {
        tools: opened.flatMap(({ tools }) => tools),
        close: async () => void (await Promise.all(opened.map((part) => part.close()))),
      };
    },
  };
}
