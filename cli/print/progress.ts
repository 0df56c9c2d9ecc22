import { setFlagsFromString } from "node:v8";
import type { createLogUpdate } from "log-update";
import { duration, percent, spending } from "../../core/numbers.js";
import type { ProgressEvent } from "../../core/progress.js";
import { printable } from "../../core/text.js";
import type { Hooks } from "../../resolve/options.js";
import { say } from "./say.js";

export type Progress = Extract<ProgressEvent, { type: "progress" }>;

const REDRAW_MS = 100;
const LOG_LINE_MS = 10_000;
/** npm passes on a Ctrl-C that the terminal has already sent, so one press can arrive twice. */
const ECHO_MS = 300;

/** Standard error, with an area at its foot that a terminal redraws. A log gets a plain copy now and then. */
export class Screen {
  #shown = Number.NEGATIVE_INFINITY;

  /** There is a `foot` only in a terminal. */
  constructor(private readonly foot?: ReturnType<typeof createLogUpdate>) {}

  say(text: string): void {
    this.clear();
    say(text);
  }

  /** `lines` is called only when it is time to draw. A log gets the first of them. */
  draw(lines: () => string[], force = false): void {
    const { stderr } = process;
    const now = performance.now();
    if (!force && now - this.#shown < (stderr.isTTY ? REDRAW_MS : LOG_LINE_MS)) return;
    this.#shown = now;
    if (this.foot)
      this.foot(
        printable(
          lines()
            .slice(0, Math.max(1, (stderr.rows || 24) - 2))
            .join("\n"),
        ),
      );
    else this.say(lines()[0] ?? "");
  }

  clear(): void {
    this.foot?.clear();
  }
}

/** Shows progress on standard error while `work` runs. The first Ctrl-C stops it cleanly. */
export async function withProgress<T>(work: (hooks: Required<Hooks>, screen: Screen) => Promise<T>): Promise<T> {
  // Transcripts pass through quickly. By default V8 lets their garbage grow to four times the live heap.
  setFlagsFromString("--heap-growing-percent=80");
  const screen = new Screen(
    process.stderr.isTTY
      ? (await import("log-update")).createLogUpdate(process.stderr, { showCursor: true })
      : undefined,
  );
  let [phase, started] = ["", 0];
  const onProgress = (event: ProgressEvent): void => {
    if (event.type === "notice") screen.say(event.text);
    if (event.type !== "progress") return;
    const begins = event.phase !== phase;
    if (begins) [phase, started] = [event.phase, performance.now()];
    screen.draw(() => [describeProgress(event, performance.now() - started)], begins);
  };

  const stopping = new AbortController();
  let stoppedAt = 0;
  const stop = (): void => {
    if (!stopping.signal.aborted) {
      stoppedAt = performance.now();
      screen.say("Stopping once the running rollouts finish. Press Ctrl-C again to drop them.");
      stopping.abort();
    } else if (performance.now() - stoppedAt > ECHO_MS) {
      screen.say("Finished work is kept. Run the same command to continue.");
      process.exit(3);
    }
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);
  try {
    return await work({ onProgress, signal: stopping.signal }, screen);
  } finally {
    process.off("SIGINT", stop).off("SIGTERM", stop);
    screen.clear();
  }
}

export function describeProgress({ phase, done, total, replayed, best, tokens, cost }: Progress, ms: number): string {
  const parts = [
    `${phase} ${done}/${total} rollouts`,
    // The later phases measure the result on more rows.
    phase === "optimize" && best !== null && `best ${percent(best)}`,
    spending({ tokens, cost }),
    done > replayed && `about ${duration(((ms / (done - replayed)) * (total - done)) / 1000)} left`,
  ];
  return parts.filter(Boolean).join(" · ");
}
