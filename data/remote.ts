import { posix } from "node:path";
import { InputError } from "../core/errors.js";
import { fileName } from "../core/file-name.js";
import { hash } from "../core/hash.js";
import type { Notice } from "../core/progress.js";
import { cachePath } from "../system/cache.js";
import type { Download } from "../system/download.js";
import { download } from "../system/download.js";
import type { HubFile } from "../system/hub.js";
import { fetchHubFile } from "../system/hub.js";

const otherwise = "Or pass local files with --data.";

/** The path on this machine of one file of a dataset on the Hugging Face hub. */
export function hubFile(source: Pick<HubFile, "repo" | "revision" | "file">, notice: Notice): Promise<string> {
  const path = cachePath("hub", ...[source.repo, source.revision, ...source.file.split("/")].map(fileName));
  return fetchHubFile({ ...source, kind: "datasets", otherwise }, path, notice);
}

export function isUrl(source: string): boolean {
  return /^https?:\/\//i.test(source);
}

/** The path of a URL's content on this machine. The first copy is kept, so that a job's rows never change under it. */
export function remoteFile(url: string, notice: Notice): Promise<string> {
  if (!URL.canParse(url)) throw new InputError("data: that address is not a valid URL. Check it for a slip.");
  // A signed URL holds a secret in its query, so messages leave that out.
  const { origin, pathname } = new URL(url);
  const name = `${origin}${pathname}`;
  const explain: Download["explain"] = ({ ok, status }) => {
    if (ok) return `${name} is a web page, and not the raw file. Give the raw file's address.`;
    return [401, 403, 404].includes(status) ? `Cannot download ${name}: HTTP ${status}. Check the address.` : undefined;
  };
  return download(
    { url, name, otherwise, explain },
    cachePath("downloads", hash(url), fileName(posix.basename(pathname))),
    notice,
  );
}
