// The log parsers of the SWE-bench harness, version 5 (github.com/SWE-bench/SWE-bench, MIT), quirks included:
// the listed test IDs were made by them. Every scan is linear, because the graded code writes the log.

import { OTHER_PARSERS } from "./other-parsers.js";

/** A test ID and its status. A later report on the same ID replaces an earlier one. */
export type Report = [id: string, status: string];
export type Parser = (log: string) => Iterable<Report>;

const STATUSES = ["FAILED", "PASSED", "SKIPPED", "ERROR", "XFAIL"];
/** Python's white space. */
const SPACE = "[\\t-\\r\\x1c-\\x20\\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000]";
const IS_SPACE = new RegExp(SPACE);

function wordsOf(line: string): string[] {
  return line.split(IS_SPACE).filter(Boolean);
}

function trim(line: string): string {
  let [start, end] = [0, line.length];
  while (start < end && IS_SPACE.test(line.charAt(start))) start++;
  while (start < end && IS_SPACE.test(line.charAt(end - 1))) end--;
  return line.slice(start, end);
}

function before(line: string, separator: string): string {
  return line.split(separator, 1)[0] ?? "";
}

function beginsWithStatus(line: string): boolean {
  return STATUSES.some((status) => line.startsWith(status));
}

/** pytest's summary gives skips as a count and a place, not by ID. */
function isSkipCount(status: string, word: string): boolean {
  return status === "SKIPPED" && /^\[\d+\]$/.test(word);
}

function* pytest(log: string): Iterable<Report> {
  for (const line of log.split("\n").filter(beginsWithStatus)) {
    const [status = "", id] = wordsOf(line.startsWith("FAILED") ? line.replaceAll(" - ", " ") : line);
    if (id && !isSkipCount(status, id)) yield [id, status];
  }
}

function* pytestOptions(log: string): Iterable<Report> {
  for (const [id, status] of pytest(log)) {
    const [open, close] = [id.indexOf("["), id.lastIndexOf("]")];
    const option = id.slice(open + 1, close);
    const isPath = option.startsWith("/") && !option.startsWith("//") && !option.includes("*");
    const short = isPath ? option.slice(option.lastIndexOf("/")) : option;
    yield [open >= 0 && close > open ? `${id.slice(0, open)}[${short}]` : id, status];
  }
}

function matplotlib(log: string): Iterable<Report> {
  return pytest(log.replaceAll("MouseButton.LEFT", "1").replaceAll("MouseButton.RIGHT", "3"));
}

function* pytestV2(log: string): Iterable<Report> {
  for (const raw of log.split("\n")) {
    // biome-ignore lint/suspicious/noControlCharactersInRegex: the official parser removes exactly these
    const line = raw.replace(/\[\d+m/g, "").replace(/[\x01-\x1f]/g, "");
    if (beginsWithStatus(line)) {
      const [status = "", ...id] = wordsOf(line.startsWith("FAILED") ? before(line, " - ") : line);
      if (id[0] && !isSkipCount(status, id[0])) yield [id.join(" "), status];
    } else if (STATUSES.some((status) => line.endsWith(status))) {
      const words = wordsOf(line);
      if (words.length > 1) yield [words.slice(0, -1).join(" "), words.at(-1) ?? ""];
    }
  }
}

function* seaborn(log: string): Iterable<Report> {
  for (const line of log.split("\n")) {
    const [first = "", second] = wordsOf(line);
    if (!second) continue;
    if (line.startsWith("FAILED")) yield [second, "FAILED"];
    else if (line.includes(" PASSED ")) {
      if (second === "PASSED") yield [first, "PASSED"];
    } else if (line.startsWith("PASSED")) yield [second, "PASSED"];
  }
}

const SYMPY_ENDINGS = Object.entries({ " E": "ERROR", " F": "FAILED", " ok": "PASSED" });

function* sympy(log: string): Iterable<Report> {
  const lines = log.split("\n");
  for (const line of lines) {
    const inner = line.slice(line.indexOf(" ") + 1, Math.max(0, line.lastIndexOf(" ")));
    if (inner.includes(".py:")) yield [inner, "FAILED"];
  }
  for (const line of lines.map(trim).filter((text) => text.startsWith("test_"))) {
    for (const [ending, status] of SYMPY_ENDINGS) if (line.endsWith(ending)) yield [wordsOf(line)[0] ?? "", status];
  }
}

const DJANGO_VERSION_TEST = "--version is equivalent to version";
const DJANGO_MIGRATION = "Applying sites.0002_alter_domain_unique...test_no_migrations";
const DJANGO_FAILURES = Object.entries({ FAIL: "FAILED", ERROR: "ERROR" });

function* django(log: string): Iterable<Report> {
  let previous: string | undefined;
  for (let line of log.split("\n").map(trim)) {
    if (line.includes(DJANGO_VERSION_TEST)) yield [DJANGO_VERSION_TEST, "PASSED"];
    if (line.includes(" ... ")) previous = before(line, " ... ");
    const ending = [" ... ok", " ... OK", " ...  OK"].find((text) => line.endsWith(text));
    if (ending) {
      if (line.startsWith(DJANGO_MIGRATION)) line = line.slice(line.indexOf("...") + 3);
      yield [line.slice(0, -ending.length), "PASSED"];
    }
    if (line.includes(" ... skipped")) yield [before(line, " ... skipped"), "SKIPPED"];
    for (const [word, status] of DJANGO_FAILURES) {
      if (line.endsWith(` ... ${word}`)) yield [before(line, ` ... ${word}`), status];
      const name = line.startsWith(`${word}:`) && wordsOf(line)[1];
      if (name) yield [name, status];
    }
    if (line.startsWith("ok") && previous !== undefined) yield [previous, "PASSED"];
  }
  yield* interrupted(`${log}\n`, "Testing against Django installed in ", " silenced).\nok\n", "any line");
  yield* interrupted(`${log}\n`, "Internal Server Error: /", "/\nok\n", "this line");
  yield* interrupted(`${log}\n`, "System check identified no issues \\(0 silenced\\)(?=\\n)", "\nok\n", "this line");
}

/** Django tests whose own output, from `opening` to `closing`, stands between their name and their `ok`. */
function* interrupted(
  log: string,
  opening: string,
  closing: string,
  reach: "any line" | "this line",
): Iterable<Report> {
  const pattern = new RegExp(`${SPACE}\\.\\.\\.${SPACE}${opening}`, "g");
  for (let match = pattern.exec(log); match; match = pattern.exec(log)) {
    const from = pattern.lastIndex;
    const lineEnd = log.indexOf("\n", from);
    const end = reach === "any line" ? log.indexOf(closing, from) : lineEnd - closing.indexOf("\n");
    if (end < 0) return;
    const closed = end >= from && log.startsWith(closing, end);
    if (closed) yield [log.slice(log.lastIndexOf("\n", match.index - 1) + 1, match.index), "PASSED"];
    pattern.lastIndex = closed ? end + closing.length : lineEnd;
  }
}

/** By the name in a row's `log_parser`, less its `parse_log_`. */
export const PARSERS: Record<string, Parser> = {
  pytest,
  flask: pytest,
  xarray: pytest,
  pytest_options: pytestOptions,
  requests: pytestOptions,
  pylint: pytestOptions,
  pytest_v2: pytestV2,
  astropy: pytestV2,
  scikit: pytestV2,
  sphinx: pytestV2,
  django,
  sympy,
  seaborn,
  matplotlib,
  ...Object.fromEntries(["astroid", "marshmallow", "pvlib", "pyvista", "sqlfluff"].map((name) => [name, pytest])),
  pydicom: pytestOptions,
  ...OTHER_PARSERS,
};
