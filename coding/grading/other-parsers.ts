// The log parsers of SWE-bench Multilingual, SWE-Gym and SWE-smith (MIT). Their rows' test IDs were made by them.

import type { Parser, Report } from "./parsers.js";

/** The graded code writes the log, so a pattern never sees a line that could make it slow. */
const LONGEST_LINE = 2000;
const STATUS = "FAILED|PASSED|SKIPPED|ERROR|XFAIL";
const DURATION = String.raw`(?:\s\(\d+\s*m?s\))?`;

function linesOf(log: string): string[] {
  return log.split("\n").filter((line) => line.length <= LONGEST_LINE);
}

/** One report a line. `pattern` has the groups `id` and `mark`, and `marks` are those for a pass, a failure and a skip. */
function byLine(
  pattern: string,
  marks?: [string, string, string?],
  tidy = (id: string, _status: string): string => id,
): Parser {
  const expression = new RegExp(`^${pattern}`, "u");
  return function* (log) {
    for (const line of linesOf(log)) {
      const { id, mark = "" } = expression.exec(line.trim())?.groups ?? {};
      const index = marks?.findIndex((some) => some?.split("|").includes(mark)) ?? -1;
      const status = marks ? ["PASSED", "FAILED", "SKIPPED"][index] : mark;
      if (id !== undefined && status) yield [tidy(id, status), status];
    }
  };
}

function* phpunit(log: string): Iterable<Report> {
  let suite = "None";
  for (const line of linesOf(log)) {
    suite = /^([\p{L}\p{N}_].+) \(.+\)$/u.exec(line)?.[1] ?? suite;
    const [, mark = "", name] = /^\s*([✔✘↩])\s*(.*)$/.exec(line) ?? [];
    if (mark) yield [`${suite} > ${name}`, { "✔": "PASSED", "✘": "FAILED" }[mark] ?? "SKIPPED"];
  }
}

/** Each test has a command of its own, and the builds' results come in the same order. */
function maven(log: string): Report[] {
  const lines = linesOf(log).map((line) => line.trim());
  const results = lines.flatMap((line) => /BUILD (SUCCESS|FAILURE)$/.exec(line)?.[1] ?? []);
  const tests = lines.flatMap((line) => /^.*-Dtest=(\S+)/.exec(line)?.[1] ?? []).slice(0, results.length);
  return tests.map((id, index) => [id, results[index] === "SUCCESS" ? "PASSED" : "FAILED"]);
}

function* gradle(log: string): Iterable<Report> {
  let pending: string | undefined;
  for (const line of linesOf(log).map((text) => text.trim())) {
    const [, id = pending, status] = /^(?:([^>].+)\s+)?(PASSED|FAILED)$/.exec(line) ?? [];
    if (id && status) yield [id, status];
    pending = status ? undefined : /^[^>]\S*\s+>\s+\S+$/.test(line) ? line : pending;
  }
}

function* karma(log: string): Iterable<Report> {
  const suites: string[] = [];
  let [depth, started] = [-1, false];
  for (const line of linesOf(log)) {
    if (line.startsWith("SUMMARY:")) return;
    const isStart = line.includes("Starting browser");
    started ||= isStart;
    const [, indent = "", mark, name = ""] = (started && !isStart && /^(\s*)([✔✖])?\s(.*)$/.exec(line)) || [];
    if (mark) yield [[...suites, name].join(" > "), mark === "✔" ? "PASSED" : "FAILED"];
    else if (indent && indent.length !== depth) {
      if (indent.length > depth) suites.push(name);
      else suites.pop();
      depth = indent.length;
    }
  }
}

/** doctest's XML. A subcase passes if every expression within it does. */
function* doctest(log: string): Iterable<Report> {
  const start = log.indexOf("<doctest");
  const entities: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };
  const open: { id: string; passes: boolean }[] = [];
  let test = "";
  const body = start < 0 ? "" : log.slice(start, Math.max(start, log.indexOf("</doctest>", start)));
  for (const [tag, closes, kind] of body.matchAll(/<(\/?)(TestCase|SubCase|Expression)\b(?:"[^"<]*"|[^"<>])*>/g)) {
    const name = (/ name="([^"]*)"/.exec(tag)?.[1] ?? "").replace(/&(\w+);/g, (all, entity) => entities[entity] ?? all);
    if (kind === "Expression" && !closes && !tag.includes('success="true"')) for (const one of open) one.passes = false;
    if (kind === "TestCase" && !closes) test = name;
    if (kind === "SubCase" && !closes) open.push({ id: `${test} > ${name}`, passes: true });
    const ended = kind === "SubCase" && (closes || tag.endsWith("/>")) && open.pop();
    if (ended) yield [ended.id, ended.passes ? "PASSED" : "FAILED"];
  }
}

function* pydantic(log: string): Iterable<Report> {
  for (const raw of linesOf(log)) {
    const line = raw
      .replace(/\[\d+m/g, "")
      .replace(/\p{Cc}/gu, "")
      .replace(/FAILED\s*\[.*?\]/g, "FAILED");
    const [first = "", second] = (line.startsWith("FAILED") ? line.replaceAll(" - ", " ") : line).trim().split(/\s+/);
    if (second && new RegExp(`^(${STATUS})`).test(line)) yield [second, first];
    else if (second && new RegExp(`(${STATUS})$`).test(line)) yield [first, second];
  }
}

/** By the name in a row's `log_parser`, less its `parse_log_`. */
export const OTHER_PARSERS: Record<string, Parser> = {
  gotest: byLine(String.raw`--- (?<mark>\w+): (?<id>.+) \(.+\)$`, ["PASS", "FAIL", "SKIP"]),
  cargo: byLine(String.raw`test\s+(?<id>\S+)\s+\.\.\.\s+(?<mark>\w+)$`, ["ok", "FAILED"]),
  redis: byLine(String.raw`\[(?<mark>\w+)\]:\s(?<id>.+?)${DURATION}$`, ["ok", "err", "skip|ignore"], (id, status) =>
    status === "FAILED" ? id.replace(/\s+in\s+\S+$/, "") : id,
  ),
  jq: byLine(String.raw`(?<mark>\w+):\s(?<id>.+)$`, ["PASS", "FAIL"]),
  micropython_test: byLine(String.raw`(?<mark>\w+)\s+(?<id>.+)$`, ["pass", "FAIL", "skip"]),
  googletest: byLine(String.raw`.*\[\s*(?<mark>OK|FAILED)\s*\]\s(?<id>.*)\s\(.*\)$`, ["OK", "FAILED"]),
  doctest,
  maven,
  ant: byLine(String.raw`\[junit\]\s+\[(?<mark>\w+)\]\s+(?<id>.*)$`, ["PASS", "FAIL|ERR"]),
  gradle_custom: gradle,
  phpunit,
  minitest: byLine(String.raw`(?<id>.+)\. .*=.*(?<mark>[.FE])`, [".", "F|E"]),
  cucumber: byLine(String.raw`(?<id>.*) \.+(?<mark>[.F])`, [".", "F"]),
  ruby_unit: byLine(String.raw`(?:test: )?(?<id>.+):\s+(?<mark>\.|[EFO]\b)`, [".", "E|F", "O"]),
  rspec_transformed_json: byLine("(?<id>.+) - (?<mark>passed|failed)", ["passed", "failed"]),
  jest: byLine(String.raw`(?<mark>.)\s(?<id>.+?)${DURATION}$`, ["✓", "✕", "○"], (id) => id.trim()),
  jest_json: byLine(String.raw`\[(?<mark>PASSED|FAILED)\]\s(?<id>.+)$`),
  vitest: byLine(String.raw`(?<mark>.)\s(?<id>.+?)(?:\s(?:\d+\s*m?s?|\[skipped\]))?$`, ["✓", "×", "↓"]),
  karma,
  tap: byLine(String.raw`(?<mark>ok|not ok) \d+ (?<id>.+)$`, ["ok", "not ok"]),
  pytest_pydantic: pydantic,
  pytest_verbose: byLine(String.raw`(?<id>\S+)\s+(?<mark>${STATUS})`),
  pytest_workers: byLine(String.raw`\[gw\d+\](?: \[ *\d+%\])?\s(?<mark>${STATUS})\s(?<id>\S+)`),
};
