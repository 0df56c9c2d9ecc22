import { fdatasync } from "node:fs";
import { promisify } from "node:util";
import { addUsage, NO_USAGE, type Usage } from "../core/chat.js";
import { type EntryOf, JournalEntry } from "../core/journal.js";
import type { Notice } from "../core/progress.js";
import { validate } from "../core/validate.js";
import { LineFile, type Span } from "../system/line-file.js";
import type { WorkFolder } from "../system/work-folder.js";
import { requireLock } from "./folder-lock.js";
import { SpendTotals } from "./spending-caps.js";

type Keyed = Extract<JournalEntry, { key: string }>;

/** A killed process loses no line. A power cut can lose those of this many milliseconds. */
const SYNC_MS = 1000;

/** The append-only record of paid work. Entries stay on disk; memory holds only where they are. */
export class Journal {
  /** What has been spent: `total`, and a part for each purpose. */
  readonly usage: Record<string, Usage> & { total: Usage } = { total: NO_USAGE };
  readonly totals = new SpendTotals();
  readonly #places = new Map<string, Span & { type: Keyed["type"] }>();
  readonly #dir: string;
  readonly #file: LineFile;
  #syncTimer: NodeJS.Timeout | undefined;
  #synced = Promise.resolve();
  #syncFault: unknown;

  constructor(folder: WorkFolder, lockedDir: string, notice?: Notice) {
    this.#dir = lockedDir;
    this.#file = new LineFile(folder.journalPath, (value, span, line) => {
      const entry = folder.entryIn(value, line);
      if (entry) this.#index(entry, span);
      else notice?.(folder.describeDamage(line));
    });
    if (this.#file.empty) this.append({ type: "journal", schema: "promptgrid/journal@1" });
  }

  has(key: string): boolean {
    return this.#places.has(key);
  }

  get<Type extends Keyed["type"]>(type: Type, key: string): EntryOf<Type> | undefined {
    const place = this.#places.get(key);
    return place?.type === type ? (this.#file.read(place) as EntryOf<Type>) : undefined;
  }

  require<Type extends Keyed["type"]>(type: Type, key: string): EntryOf<Type> {
    const entry = this.get(type, key);
    if (!entry) throw new Error(`The journal has no ${type} ${key}`);
    return entry;
  }

  keys(type: Keyed["type"]): string[] {
    return [...this.#places].filter(([, place]) => place.type === type).map(([key]) => key);
  }

  all<Type extends Keyed["type"]>(type: Type): EntryOf<Type>[] {
    return this.keys(type).flatMap((key) => this.get(type, key) ?? []);
  }

  /** Adds an entry, unless one with its key is there. Returns whether it was new. */
  append(entry: JournalEntry): boolean {
    if ("key" in entry && this.has(entry.key)) return false;
    requireLock(this.#dir);
    if (this.#syncFault) throw this.#syncFault;
    // A line that could not be read back, such as one with a score of NaN, would end the job for good.
    const checked = validate(JournalEntry, entry, `a ${entry.type} of this job`);
    this.#index(checked, this.#file.append(checked));
    this.#syncTimer ??= setTimeout(() => void this.#sync(), SYNC_MS).unref();
    return true;
  }

  async flush(): Promise<void> {
    await this.#sync();
    if (this.#syncFault) throw this.#syncFault;
    requireLock(this.#dir);
  }

  async close(): Promise<void> {
    await this.#sync();
    this.#file.close();
  }

  /** One at a time, and off the main thread. A fault is kept for the next write to throw. */
  #sync(): Promise<void> {
    if (!this.#syncTimer) return this.#synced;
    clearTimeout(this.#syncTimer);
    this.#syncTimer = undefined;
    this.#synced = this.#synced
      .then(() => promisify(fdatasync)(this.#file.descriptor))
      .catch((error: unknown) => {
        this.#syncFault ??= error;
      });
    return this.#synced;
  }

  #index(entry: JournalEntry, span: Span): void {
    if ("key" in entry) this.#places.set(entry.key, { ...span, type: entry.type });
    this.totals.add(entry);
    if (entry.type !== "spend" || !entry.usage.requests) return;
    for (const part of ["total", entry.purpose]) this.usage[part] = addUsage(this.usage[part] ?? NO_USAGE, entry.usage);
  }
}
