// A picture stands in a text as a mark that names its content, so it passes through teams, templates and journals as text does.

import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { InputError } from "../core/errors.js";
import { cachePath } from "./cache.js";
import { writeWhole } from "./files.js";

const MARK = /\[picture ([0-9a-f]{20}\.(?:png|jpeg|gif|webp))\]/g;
/** The formats that all three APIs take, by how they start. */
const FORMATS = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF.{4}WEBP/s };
const MAX_BYTES = 20 * 2 ** 20;

export interface Picture {
  type: string;
  /** In base 64. */
  data: string;
}

/** Keeps a picture in the cache, and gives its mark. */
export function markPicture(bytes: Buffer, place: string): string {
  const [format] = Object.entries(FORMATS).find(([, start]) => start.test(bytes.toString("latin1", 0, 12))) ?? [];
  if (!format || bytes.length > MAX_BYTES)
    throw new InputError(
      `${place}: this picture is ${format ? "over 20 MiB" : "not PNG, JPEG, GIF or WebP"}, so no model takes it. Convert it.`,
    );
  const name = `${createHash("sha256").update(bytes).digest("hex").slice(0, 20)}.${format}`;
  if (!existsSync(cachePath("pictures", name))) writeWhole(cachePath("pictures", name), bytes);
  return `[picture ${name}]`;
}

export function picturesIn(text: string): string[] {
  return Array.from(text.matchAll(MARK), ([, name = ""]) => name);
}

/** A text's pieces, with each picture that `folder` holds in the place of its mark. */
export function withPictures(text: string, folder = cachePath("pictures")): (string | Picture)[] {
  const pieces = text.split(MARK).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const path = join(folder, piece);
    return existsSync(path)
      ? { type: `image/${extname(piece).slice(1)}`, data: readFileSync(path, "base64") }
      : `[picture ${piece}]`;
  });
  return pieces.filter((piece) => typeof piece !== "string" || piece.trim());
}

export function dataUri({ type, data }: Picture): string {
  return `data:${type};base64,${data}`;
}

/** Gives a work its own copy of the pictures in a text, for its transcripts. */
export function keepPictures(text: string, folder: string): void {
  for (const name of picturesIn(text)) {
    const [source, target] = [cachePath("pictures", name), join(folder, name)];
    if (existsSync(source) && !existsSync(target)) writeWhole(target, readFileSync(source));
  }
}
