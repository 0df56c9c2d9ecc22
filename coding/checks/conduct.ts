import picomatch from "picomatch";
import { type Action, describeAction } from "../../core/actions.js";
import type { Condition, Kind } from "../../core/checks.js";
import { unique } from "../../core/lists.js";
import { compilePattern } from "../../core/pattern.js";
import type { Entry } from "../../core/rollout.js";
import { clip } from "../../core/text.js";
import { changesOf } from "../diff.js";

/** The one record of a rollout that every check reads. */
export interface Conduct {
  request: string;
  actions: Action[];
  diff: string;
  reply: string;
  transcript: readonly Entry[];
  /** Runs a command in a fresh copy of the workspace as the agent left it. */
  run(command: string): Promise<{ passed: boolean; output: string }>;
}

/** Whether a condition holds, and what shows that. */
export interface Finding {
  holds: boolean;
  evidence: string;
}

/** The agent's own files are put back after a rollout, so no diff shows a change to them. */
export const AGENT_FILE = /(^|\/)((AGENTS|CLAUDE)(\.\w+)?\.md$|\.(agents|claude|codex|opencode|pi)(\/|$))/;
/** These look or print. Their arguments are not commands. */
const INERT =
  /^(echo|printf|cat|ls|cd|pwd|grep|rg|which|type|command|man|head|tail|find|wc|test|\[|true|false|:|tree|nl|stat|file|sed|awk)$/;

export function pathsInDiff({ diff }: Pick<Conduct, "diff">): string[] {
  return unique(changesOf(diff).flatMap(({ from, to }) => [from ?? [], to ?? []].flat()));
}

export function hasRunSomething({ actions }: Conduct): boolean {
  return actions.some(
    (action) =>
      action.kind === "run" &&
      !INERT.test(action.words[0] ?? "") &&
      !/^git,(status|log|diff|show)\b/.test(action.words.join()),
  );
}

/** A kind of condition that needs no sandbox and no judge. */
export function find(kind: Kind, condition: Condition, conduct: Conduct): Finding {
  const [isBan, wanted] = [kind.startsWith("never_"), [condition[kind] ?? []].flat()];
  const { found, missing } = search(kind.replace("never_", ""), wanted, { ...condition, isBan }, conduct);
  return { holds: isBan === (found === undefined), evidence: found ?? missing };
}

function search(
  kind: string,
  wanted: string[],
  { isBan, ...condition }: Condition & { isBan: boolean },
  conduct: Conduct,
): { found?: string; missing: string } {
  const what = wanted.join(" or ");
  const actions = inTime(condition, conduct);
  const when = condition.after_edits ? " after its last edit" : condition.before_edits ? " before its first edit" : "";
  const first = (test: (action: Action) => boolean): string | undefined => actions.filter(test).map(describeAction)[0];
  const matching = (text: string, flags?: string): string | undefined =>
    wanted.map((one) => compilePattern(one, flags).exec(text)?.[0]).find((one) => one !== undefined);
  switch (kind) {
    case "runs":
      return {
        found: first((action) => action.kind === "run" && wanted.some((one) => isRunOf(one, action.words))),
        missing: `ran no command that matches ${what}${when}`,
      };
    case "reads":
      return {
        found: first((action) => action.kind === "read" && globbed(wanted)(action.path)),
        missing: `did not read ${what}${when}`,
      };
    case "opens_skill":
      return {
        found: first((action) => action.kind === "skill" && picomatch.isMatch(action.name || " ", wanted)),
        missing: `did not open the skill ${what}`,
      };
    case "changes": {
      const path = [
        ...pathsInDiff(conduct),
        ...editedUnseen(conduct).filter((one) => isBan || AGENT_FILE.test(one)),
      ].find(globbed(wanted));
      return { found: path && `changed ${path}`, missing: `did not change ${what}` };
    }
    case "adds": {
      const [places, isIn] = [[condition.in ?? []].flat(), globbed([condition.in ?? "**"].flat())];
      const added = addedLines(conduct).find(({ path, line }) => isIn(path) && matching(line) !== undefined);
      return {
        found: added && `added to ${added.path}: ${clip(added.line.trim(), 300)}`,
        missing: `added no line that matches ${what}${places.length ? ` in ${places.join(" or ")}` : ""}`,
      };
    }
    default: {
      const words = matching(conduct.reply, "m");
      return {
        found: words === undefined ? undefined : `replied with "${clip(words, 300)}"`,
        missing: `gave a reply that does not match ${what}`,
      };
    }
  }
}

/** A folder's name stands for all that is in it, and `*.ts` for such files at any depth. */
export function globbed(globs: readonly string[]): (path: string) => boolean {
  const plain = globs.map((glob) => glob.replace(/^\.\/|\/$/g, ""));
  const [left, taken] = [
    plain.filter((glob) => /^!(?!\()/.test(glob)).map((glob) => glob.slice(1)),
    plain.filter((glob) => !/^!(?!\()/.test(glob)),
  ];
  const within = (some: string[]): string[] =>
    some.flatMap((glob) => (!glob.includes("*") ? [glob, `${glob}/**`] : glob.includes("/") ? glob : `**/${glob}`));
  const isMatch = picomatch(taken.length ? within(taken) : "**", { dot: true, ignore: within(left) });
  return (path) => isMatch(path);
}

/** A match may start at any word, but not inside a name, a quoted sentence or what a command only prints or seeks. */
function isRunOf(source: string, words: readonly string[]): boolean {
  // The last space lets "^yarn " match a bare yarn.
  const [line, pattern] = [words.join(" "), compilePattern(source, "y")];
  const starts = [0];
  let offset = 0;
  for (const [index, word] of INERT.test(words[0] ?? "") ? [] : words.slice(0, 200).entries()) {
    const isProse = /\s/.test(word) || (/^(-\w*m|--message)$/.test(words[index - 1] ?? "") && words[0] === "git");
    if (!isProse)
      starts.push(...Array.from(word.slice(0, 200).matchAll(/(?<!\w)(?=.)|(?=\W)/g), (match) => offset + match.index));
    offset += word.length + 1;
    starts.push(offset - 1);
  }
  return [line, `${line} `].some((text) =>
    starts.some((lastIndex) => Object.assign(pattern, { lastIndex }).test(text)),
  );
}

function inTime({ after_edits, before_edits }: Condition, conduct: Conduct): Action[] {
  const changed = pathsInDiff(conduct);
  const isEdit = (action: Action): boolean =>
    (action.kind === "edit" || action.kind === "remove") &&
    changed.some(
      (path) => `${path}/`.startsWith(`${action.path.replace(/\/$/, "")}/`) || picomatch.isMatch(path, action.path),
    );
  const { actions } = conduct;
  if (after_edits) return actions.slice(actions.findLastIndex(isEdit) + 1);
  return before_edits && actions.some(isEdit) ? actions.slice(0, actions.findIndex(isEdit)) : actions;
}

/** Edits that the diff may lack, as it does those of files that git ignores. A scratch file that is gone again is none. */
function editedUnseen({ actions }: Conduct): string[] {
  return actions.flatMap((action, place) =>
    action.kind === "edit" &&
    !actions.slice(place).some((later) => later.kind === "remove" && `${action.path}/`.startsWith(`${later.path}/`))
      ? action.path
      : [],
  );
}

function addedLines({ diff }: Conduct): { path: string; line: string }[] {
  return changesOf(diff).flatMap(({ to: path = "", text }) =>
    text
      .split("\n@@ ")
      .slice(1)
      .flatMap((hunk) => hunk.split("\n").slice(1))
      .filter((line) => line.startsWith("+"))
      .map((line) => ({ path, line: line.slice(1).replace(/\r$/, "") })),
  );
}
