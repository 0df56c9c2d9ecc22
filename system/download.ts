import { createWriteStream, existsSync, renameSync, rmSync, statSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import type { Response } from "undici";
import { codeOf, InputError, messageOf } from "../core/errors.js";
import type { Notice } from "../core/progress.js";
import { sha256Of } from "./files.js";
import { httpGet } from "./http.js";
import { withLock } from "./lock.js";

const TRIES = 3;
/** The hub counts requests in windows of five minutes. */
const LONGEST_WAIT_SECONDS = 310;
const UNSTATED_WAIT_SECONDS = 10;
const REPORTED_BYTES = 20e6;

export interface Download {
  url: string;
  /** What it is called in messages. The address may hold a secret. */
  name: string;
  /** Another way to get it, for when this one fails. */
  otherwise: string;
  headers?: Record<string, string>;
  /** True when the content can never change, so that a download which was cut may continue. */
  fixed?: boolean;
  bytes?: number;
  sha256?: string;
  /** What raises the server's rate limit. */
  whenLimited?: string;
  /** Explains a refusal that no further try would change. */
  explain?(response: Response): string | undefined;
}

class RateLimited extends Error {
  constructor(readonly seconds: number) {
    super("HTTP 429");
  }
}

/** Downloads a file to `path` unless it is there, once however many processes want it. */
export async function download(source: Download, path: string, notice: Notice): Promise<string> {
  // Unlike other drafts, this one has a fixed name, so that the next process can continue it.
  const part = `${path}.part`;
  const fetchMissing = async (): Promise<void> => {
    if (existsSync(path)) return;
    await withRetries(source, () => fetchRest(source, part, notice), notice);
    renameSync(part, path);
  };
  if (!existsSync(path))
    await withLock(path, fetchMissing).catch((error: unknown) => {
      if (error instanceof InputError) throw error;
      throw new InputError(`Cannot write ${path}: ${messageOf(error)}. Set PROMPTGRID_CACHE to a folder with room.`);
    });
  return path;
}

/** Tries `work` again after a fault of the network, and waits as long as a rate limit asks. */
export async function withRetries<T>(source: Download, work: () => Promise<T>, notice?: Notice): Promise<T> {
  const { url, name, otherwise, whenLimited = "" } = source;
  const isFinal = (error: unknown): boolean =>
    error instanceof InputError || ["ENOSPC", "EDQUOT", "EACCES", "EROFS"].includes(codeOf(error) ?? "");
  const limited = ({ seconds }: RateLimited): string =>
    `The server of ${name} limits how often it is asked, and wants a wait of ${seconds} s.`;
  const shouldRetry = async ({ error }: { error: Error }): Promise<boolean> => {
    if (!(error instanceof RateLimited)) return !isFinal(error);
    if (error.seconds > LONGEST_WAIT_SECONDS) return false;
    notice?.(`${limited(error)} Waiting. ${whenLimited}`.trim());
    return sleep(error.seconds * 1000, true);
  };
  return pRetry(work, { retries: TRIES - 1, minTimeout: 250, factor: 4, shouldRetry }).catch((error: unknown) => {
    if (isFinal(error)) throw error;
    if (error instanceof RateLimited)
      throw new InputError(
        [limited(error), "Run the command again later.", whenLimited, otherwise].filter(Boolean).join(" "),
      );
    const reason = (messageOf((error as Error).cause ?? error) || messageOf(error)).replaceAll(url, name);
    throw new InputError(
      `Cannot download ${name}: ${reason}.\nCheck the network, and run the command again to continue. ${otherwise}`,
    );
  });
}

export async function request(source: Download, from = 0): Promise<Response> {
  const { url, headers, explain, otherwise } = source;
  const response = await httpGet(url, {
    "accept-encoding": "identity",
    ...headers,
    ...(from && { range: `bytes=${from}-` }),
  });
  // A proxy's sign-in page must not be kept as the file.
  if (response.ok && !response.headers.get("content-type")?.startsWith("text/html")) return response;
  await response.body?.cancel();
  if (response.status === 416 && from) return request(source);
  if (response.status === 429) {
    const stated =
      /\bt=(\d+)/.exec(response.headers.get("ratelimit") ?? "")?.[1] ?? response.headers.get("retry-after");
    throw new RateLimited(/^\d+$/.test(stated ?? "") ? Number(stated) : UNSTATED_WAIT_SECONDS);
  }
  const explained = explain?.(response);
  if (explained) throw new InputError(`${explained} ${otherwise}`);
  throw new Error(response.ok ? "a web page came in its place" : `HTTP ${response.status}`);
}

async function fetchRest(source: Download, part: string, notice: Notice): Promise<void> {
  const have = (source.fixed && statSync(part, { throwIfNoEntry: false })?.size) || 0;
  const response = await request(source, have);
  const start = response.status === 206 ? have : 0;
  const total = source.bytes ?? start + Number(response.headers.get("content-length"));
  async function* reporting(): AsyncGenerator<Uint8Array> {
    let [done, shown] = [start, 0];
    notice(`Downloading ${source.name}${total >= 1e6 ? ` (${Math.round(total / 1e6)} MB)` : ""}.`);
    for await (const chunk of response.body ?? []) {
      done += chunk.length;
      const tenths = total >= REPORTED_BYTES ? Math.floor((10 * done) / total) : 0;
      if (tenths > shown) notice(`Downloading ${source.name}: ${tenths * 10}%`);
      shown = tenths;
      yield chunk;
    }
  }
  await pipeline(reporting, createWriteStream(part, { flags: start ? "a" : "w", flush: true }));
  if (!source.sha256 || source.sha256 === (await sha256Of(part))) return;
  rmSync(part);
  throw new InputError(`${source.name} does not match its checksum. Run the command again. ${source.otherwise}`);
}
