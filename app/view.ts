import { statSync } from "node:fs";
import { z } from "zod";
import { codeOf, InputError, messageOf } from "../core/errors.js";
import { withoutRepeats } from "../core/progress.js";
import { validate } from "../core/validate.js";
import { serveLoopback } from "../system/loopback.js";
import { withoutRoots } from "./report.js";
import { type NoticeHook, Roots, StatisticsOptions } from "./results.js";

const Options = z.strictObject({
  ...StatisticsOptions.shape,
  roots: Roots,
  /** The default is any free one. */
  port: z.int().min(0).max(65_535).default(0),
  includeConfidential: z.boolean().default(false),
});
export type ViewOptions = z.input<typeof Options> & NoticeHook;

export interface Viewer {
  url: string;
  close(): Promise<void>;
}

/** Any port, so that an SSH tunnel works. Another name could be a web site's, which has pointed it at this machine. */
const OWN_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;
const HEADERS = {
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
  "cross-origin-resource-policy": "same-origin",
};

/** Serves the report on loopback, and keeps it current while jobs run. */
export async function view({ onNotice = () => {}, ...given }: ViewOptions = {}): Promise<Viewer> {
  const options = validate(Options, given, "view");
  const { roots, port } = options;
  const missing = roots.find((root) => root !== "runs" && !statSync(root, { throwIfNoEntry: false })?.isDirectory());
  if (missing)
    throw new InputError(
      `There is no folder ${missing}. Give a job's folder, or one with jobs below it, such as runs.`,
    );
  const [{ LiveReport }, { pageWith }] = await Promise.all([
    import("../analysis/page/live.js"),
    import("../analysis/page/html.js"),
  ]);
  const publish = (text: string): string => withoutRoots(text, roots);
  const report = new LiveReport({ ...options, notice: withoutRepeats(onNotice), publish });
  const page = pageWith(new Map(), true);

  const answer = (host: string, method: string | undefined, path: string): [number, string, string?] => {
    if (!OWN_HOST.test(host)) return [403, "This report answers only at localhost or 127.0.0.1."];
    if (method !== "GET") return [405, "This report can only be read."];
    if (path === "/") return [200, page, "text/html"];
    try {
      const data = path.startsWith("/data/") ? report.get(path.slice("/data/".length)) : undefined;
      return data === undefined
        ? [404, "There is nothing at this address."]
        : [200, JSON.stringify(data), "application/json"];
    } catch (error) {
      return [500, publish(messageOf(error))];
    }
  };
  const { origin, close } = await serveLoopback(async ({ headers, method, url = "" }, response) => {
    const [status, body, type = "text/plain"] = answer(headers.host ?? "", method, url.split("?")[0] ?? "");
    response.writeHead(status, { ...HEADERS, "content-type": `${type}; charset=utf-8` }).end(body);
  }, port).catch((error: unknown) => {
    throw codeOf(error)
      ? new InputError(`Cannot listen on port ${port} (${codeOf(error)}). Choose another --port.`)
      : error;
  });
  return { url: `${origin}/`, close };
}
