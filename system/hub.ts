// The Hugging Face hub.

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Response } from "undici";
import { InputError } from "../core/errors.js";
import type { Notice } from "../core/progress.js";
import type { Download } from "./download.js";
import { download, request, withRetries } from "./download.js";

export interface HubRepo {
  kind: "datasets" | "models";
  repo: string;
  /** Another way to get its files, for when the hub fails. */
  otherwise: string;
}

export interface HubFile extends HubRepo, Pick<Download, "bytes" | "sha256"> {
  file: string;
  /** A commit. A branch name works too, and the first copy of it is then kept. */
  revision: string;
}

/** The files of a model's newest commit. */
export async function listHubFiles(source: HubRepo, notice?: Notice): Promise<HubFile[]> {
  const { listFiles, modelInfo } = await import("@huggingface/hub");
  const hub = hubFor(source, source.repo);
  const list = async (): Promise<HubFile[]> => {
    const { sha: revision = "main" } = await modelInfo({
      name: source.repo,
      revision: "main",
      additionalFields: ["sha"],
      ...through(hub),
    });
    const files: HubFile[] = [];
    for await (const { path, size, lfs } of listFiles({
      repo: source.repo,
      revision,
      recursive: true,
      ...through(hub),
    }))
      files.push({ ...source, revision, file: path, bytes: size, sha256: lfs?.oid });
    return files;
  };
  return withRetries(hub, list, notice);
}

/** Where a hub file is on this machine: in the cache of Hugging Face's own clients, or else downloaded to `path`. */
export async function fetchHubFile(source: HubFile, path: string, notice: Notice): Promise<string> {
  if (existsSync(path)) return path;
  const { getHFHubCachePath, getRepoFolderName } = await import("@huggingface/hub");
  const { kind, revision, file, bytes, sha256 } = source;
  const repo = { type: kind === "models" ? "model" : "dataset", name: source.repo } as const;
  const snapshot = join(getHFHubCachePath(), getRepoFolderName(repo), "snapshots", revision, file);
  if (existsSync(snapshot)) return snapshot;
  const hub = hubFor(source, `${file} of ${source.repo}`);
  // The library's own download has no lock and no checksum, and cannot be continued.
  const place = [revision, ...file.split("/")].map(encodeURIComponent).join("/");
  const url = `${hub.url}/${kind === "models" ? "" : `${kind}/`}${source.repo}/resolve/${place}`;
  const fixed = Boolean(sha256) || /^[0-9a-f]{40}$/.test(revision);
  return download({ ...hub, url, fixed, bytes, sha256 }, path, notice);
}

/** Has the library make its requests through the user's proxy, and explain a refusal in our words. */
function through(hub: Download): { hubUrl: string; fetch: typeof fetch } {
  const send = (url: unknown, init?: RequestInit): Promise<unknown> =>
    request({ ...hub, url: String(url), headers: { ...(init?.headers as Record<string, string>), ...hub.headers } });
  return { hubUrl: hub.url, fetch: send as typeof fetch };
}

function hubHome(): string {
  const { HF_HOME, XDG_CACHE_HOME } = process.env;
  return HF_HOME || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "huggingface");
}

/** `HF_TOKEN`, or else the token that `hf auth login` saved. */
function hubToken(): string {
  const { HF_TOKEN, HF_TOKEN_PATH } = process.env;
  const path = HF_TOKEN_PATH || join(hubHome(), "token");
  const token = HF_TOKEN?.trim() || (existsSync(path) ? readFileSync(path, "utf8").trim() : "");
  if (!/[^!-~]/.test(token)) return token;
  throw new InputError(`${HF_TOKEN?.trim() ? "HF_TOKEN" : path} holds characters that no token has. Set it again.`);
}

function hubFor(source: HubRepo, name: string): Download {
  const { HF_ENDPOINT, HF_HUB_OFFLINE = "" } = process.env;
  const [url, token] = [(HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, ""), hubToken()];
  if (/^(1|true|on|yes)$/i.test(HF_HUB_OFFLINE)) {
    throw new InputError(`${name} is not cached, and HF_HUB_OFFLINE is set. Unset it. ${source.otherwise}`);
  }
  if (!URL.canParse(url)) throw new InputError("HF_ENDPOINT must be an address such as https://huggingface.co.");
  return {
    url,
    name,
    otherwise: source.otherwise,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    ...(!token && { whenLimited: "The hub allows more with a token: run hf auth login, or set HF_TOKEN." }),
    explain: (response) => explainRefusal(source, name, response, Boolean(token)),
  };
}

function explainRefusal(
  { kind, repo }: HubRepo,
  name: string,
  { status, headers }: Response,
  hasToken: boolean,
): string | undefined {
  if (headers.get("x-error-code") === "GatedRepo") {
    const step = hasToken
      ? "with the account that your token (HF_TOKEN, or hf auth login) belongs to"
      : "and set HF_TOKEN to a token of that account, or run hf auth login";
    return `${repo} is gated. Accept its terms at https://huggingface.co/${kind === "models" ? "" : `${kind}/`}${repo} ${step}.`;
  }
  if (status === 404) return `The hub has no ${name}. Check the name and the revision.`;
  if (status !== 401 && status !== 403) return undefined;
  const step = hasToken
    ? "Check that HF_TOKEN, or the token of hf auth login, is valid"
    : "If it is private or gated, set HF_TOKEN";
  return `The hub refused ${name} (HTTP ${status}). Check the name. ${step}.`;
}
