import { createHash, type Hash } from "node:crypto";
import { open } from "node:fs/promises";

const CHUNK_BYTES = 2 ** 20;
const [LINE_FEED, QUOTE, BACKSLASH] = [10, 34, 92];
/** A cell of up to this size stays as it is. */
export const WHOLE_BYTES = 2 ** 18;

/** A line of JSON Lines without its largest cells, and where the whole of it lies. */
export interface SlimLine {
  text: string;
  number: number;
  offset: number;
  length: number;
}

/** Whether a cell was too large, and holds only its own digest. */
export function isElided(cell: string): boolean {
  return cell.startsWith("\0");
}

/** The text between two quote marks, or before the first or after the last of a line. */
class Stretch {
  #parts: Buffer[] = [];
  #size = 0;
  #digest: Hash | undefined;

  constructor(private readonly mayElide: boolean) {}

  add(bytes: Buffer): void {
    this.#size += bytes.length;
    if (this.mayElide && this.#size > WHOLE_BYTES) {
      this.#digest ??= createHash("sha256");
      for (const part of [...this.#parts.splice(0), bytes]) this.#digest.update(part);
    } else this.#parts.push(Buffer.from(bytes));
  }

  text(): string {
    return this.#digest ? `\\u0000${this.#digest.digest("hex")}` : Buffer.concat(this.#parts).toString();
  }
}

/** Reads JSON Lines in constant memory however long a line is: large strings in the `heavy` columns are only hashed. */
export async function* slimLines(path: string, heavy: readonly string[]): AsyncGenerator<SlimLine> {
  let [texts, stretch] = [[] as string[], new Stretch(false)];
  let [offset, number] = [0, 0];
  const endStretch = (): void => {
    texts.push(stretch.text());
    const opensValue = texts.length % 2 === 1 && texts.at(-1)?.trim() === ":";
    stretch = new Stretch(opensValue && heavy.includes(texts.at(-2) ?? ""));
  };
  const endLine = (end: number): SlimLine => {
    const line = { text: [...texts, stretch.text()].join('"'), number: ++number, offset, length: end - offset };
    [texts, stretch, offset] = [[], new Stretch(false), end + 1];
    return line;
  };

  const [file, buffer] = [await open(path), Buffer.alloc(CHUNK_BYTES)];
  try {
    let [position, next] = [0, 0];
    for (;;) {
      const chunk = buffer.subarray(0, (await file.read(buffer, 0, CHUNK_BYTES, position)).bytesRead);
      if (!chunk.length) break;
      let from = 0;
      for (next = nextMark(chunk, next); next < chunk.length; next = nextMark(chunk, from)) {
        stretch.add(chunk.subarray(from, next));
        from = next + 1;
        if (chunk[next] === QUOTE) endStretch();
        else yield endLine(position + next);
      }
      stretch.add(chunk.subarray(from));
      position += chunk.length;
      next -= chunk.length;
    }
    if (offset < position) yield endLine(position);
  } finally {
    await file.close();
  }
}

/** The next quote mark or line feed that is not escaped. Past the end if there is none: by one more, inside an escape. */
function nextMark(chunk: Buffer, from: number): number {
  let index = from;
  while (index < chunk.length) {
    const byte = chunk[index];
    if (byte === QUOTE || byte === LINE_FEED) break;
    index += byte === BACKSLASH ? 2 : 1;
  }
  return index;
}
