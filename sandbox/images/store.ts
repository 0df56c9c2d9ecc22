import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isPause, messageOf, PromptgridError } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { makeWhole } from "../../system/files.js";
import { withLock } from "../../system/lock.js";
import { removeScratch } from "../../system/scratch.js";
import type { Sandbox } from "../sandbox.js";
import { diskOf, largestShare } from "./disk.js";
import { isLeased, lease, recordImage, type StoredImage, storedImage, storedImages, withdraw } from "./records.js";
import { pullFailure } from "./refusals.js";
import type { Image, ImageRequest, ImageRuntime } from "./runtime.js";

const PULLS_AT_ONCE = 3;
const POLL_MS = 500;
/** After a rate limit, further pulls would only prolong it. */
const QUIET_MS = 60_000;

export interface StoreOptions {
  root: string;
  capBytes: number;
  pullTimeoutMs: number;
  notice(text: string): void;
}

export interface Wanted extends ImageRequest {
  /** Runs once on a new image. What it writes to the folder stays with the image. */
  prepare(sandbox: Sandbox, folder: string): Promise<void>;
}

export interface Leased {
  digest: string;
  folder: string;
  /** Those that the image sets. */
  variables: Record<string, string>;
  sandbox: Sandbox;
  release(): void;
}

/** A runtime's images: each fetched once however many processes want it, the least recently used removed at a cap. */
export class ImageStore {
  readonly #closing = new AbortController();
  readonly #arriving = new Map<string, Promise<Image>>();
  readonly #verified = new Set<string>();
  /** The folders of images that are about to be used. Fetching ahead never removes one. */
  readonly #expected = new Set<string>();
  /** The folders of images that are used again and again. They are removed last. */
  readonly #retained = new Set<string>();
  #limited: { error: Error; until: number } | undefined;
  #ahead: Promise<unknown> = Promise.resolve();
  #pulls = 0;

  constructor(
    private readonly runtime: ImageRuntime,
    private readonly options: StoreOptions,
  ) {}

  async use(wanted: Wanted): Promise<Leased> {
    const folder = this.#folder(wanted);
    const release = lease(folder);
    try {
      const image = await this.#ensure(wanted, folder);
      this.#expected.delete(folder);
      const variables = Object.fromEntries((image.env ?? []).map((line) => line.split(/=(.*)/s)));
      return { digest: image.digest, folder, variables, sandbox: this.runtime.sandbox(image, folder), release };
    } catch (error) {
      release();
      throw error;
    }
  }

  /** Fetches in the background, in order, while there is room. A failure shows when the image is needed. */
  fetchAhead(images: readonly Wanted[]): void {
    for (const wanted of images) {
      const folder = this.#folder(wanted);
      if (this.#expected.has(folder)) continue;
      this.#expected.add(folder);
      const fetch = async (): Promise<void> => {
        if (this.#closing.signal.aborted || !this.#expected.has(folder) || storedImage(folder)) return;
        if (await this.#makeRoom(this.#pulls + 1, new Set([...this.#expected, ...this.#retained])))
          await this.#ensure(wanted, folder);
      };
      this.#ahead = this.#ahead.then(fetch).catch(() => undefined);
    }
  }

  retain(images: readonly ImageRequest[]): void {
    for (const image of images) this.#retained.add(this.#folder(image));
  }

  has(wanted: ImageRequest): boolean {
    return storedImage(this.#folder(wanted)) !== undefined;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled([this.#ahead, ...this.#arriving.values()]);
  }

  #folder({ name }: ImageRequest): string {
    return join(this.options.root, `image-${fileName(name)}`);
  }

  async #present(folder: string): Promise<Image | undefined> {
    const image = storedImage(folder)?.image;
    if (!image || !(this.#verified.has(image.handle + folder) || (await this.runtime.has(image, folder))))
      return undefined;
    this.#verified.add(image.handle + folder);
    return image;
  }

  async #ensure(wanted: Wanted, folder: string): Promise<Image> {
    const present = await this.#present(folder);
    if (present) return present;
    const fetch = async (): Promise<Image> => (await this.#present(folder)) ?? this.#fetchInTurn(wanted, folder);
    const arriving =
      this.#arriving.get(folder) ??
      withLock(folder, fetch, this.#closing.signal).finally(() => this.#arriving.delete(folder));
    this.#arriving.set(folder, arriving);
    return arriving;
  }

  /** At the cap this waits for an image to fall out of use. One image is always let in. */
  async #fetchInTurn(wanted: Wanted, folder: string): Promise<Image> {
    for (;;) {
      const turn = ++this.#pulls;
      try {
        const fits = turn <= PULLS_AT_ONCE && (await this.#makeRoom(turn, new Set([folder])));
        const others = storedImages(this.options.root).filter((other) => other.image.bytes && other.folder !== folder);
        if (fits || (turn === 1 && !others.length)) return await this.#fetch(wanted, folder);
      } finally {
        this.#pulls--;
      }
      await sleep(POLL_MS * (0.5 + Math.random()), undefined, { signal: this.#closing.signal });
    }
  }

  async #fetch(wanted: Wanted, folder: string): Promise<Image> {
    const { pullTimeoutMs, notice } = this.options;
    if (this.#limited && Date.now() < this.#limited.until) throw this.#limited.error;
    notice(`Fetching ${wanted.name} for ${this.runtime.name}.`);
    const stop = new AbortController();
    const abort = (): void => stop.abort();
    const timer = setTimeout(abort, pullTimeoutMs);
    this.#closing.signal.addEventListener("abort", abort);
    try {
      this.#closing.signal.throwIfAborted();
      return await makeWhole(folder, async (draft) => {
        mkdirSync(draft);
        const image = await this.runtime.fetch(wanted, draft, stop.signal);
        await wanted.prepare(this.runtime.sandbox(image, draft), draft).catch(async (error: unknown) => {
          await this.runtime.remove?.(image);
          throw error;
        });
        recordImage(draft, image);
        await removeScratch(folder);
        return image;
      });
    } catch (error) {
      if (error instanceof PromptgridError) throw error;
      const failure = pullFailure(wanted.name, messageOf(error));
      if (isPause(failure)) this.#limited = { error: failure, until: Date.now() + QUIET_MS };
      throw failure;
    } finally {
      clearTimeout(timer);
      this.#closing.signal.removeEventListener("abort", abort);
    }
  }

  /** Removes idle images until `count` more would fit. A size is known only afterwards, so each is taken as the largest. */
  async #makeRoom(count: number, keep: ReadonlySet<string>): Promise<boolean> {
    const stored = storedImages(this.options.root).filter(({ image }) => image.bytes > 0);
    const left = new Set(stored.map(({ image }) => image));
    const wanted = count * largestShare([...left]);
    const fits = (): boolean => diskOf([...left]) + wanted <= this.options.capBytes;
    const isRetained = ({ folder }: StoredImage): boolean => this.#retained.has(folder);
    // Retained images are used in a cycle, so the one used last is the one needed latest.
    for (const { folder, image } of [
      ...stored.filter((one) => !isRetained(one)),
      ...stored.filter(isRetained).reverse(),
    ]) {
      if (fits()) break;
      if (keep.has(folder) || isLeased(folder)) continue;
      await withLock(
        folder,
        async () => {
          if (!withdraw(folder)) return;
          await this.runtime.remove?.(image);
          await removeScratch(folder);
          left.delete(image);
        },
        this.#closing.signal,
      );
    }
    return fits();
  }
}
