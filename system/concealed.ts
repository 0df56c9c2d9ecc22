// What must stay out of every sandbox: answers, keys, and the records of earlier work.

import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { withoutSecrets } from "./secrets.js";

const PRIVATE_NAME =
  /^(\.env([.-].*|rc)?|.*\.env|\.dev\.vars|\.(git|hg|svn|jj|ssh|aws|azure|gnupg|docker|kube|netrc|npmrc|pypirc|pgpass|git-credentials)|\.?(secrets?|credentials?|client_secret.*)(\.(json|toml|ya?ml|ini|txt))?|auth\.json|.*\.(key|p12|pfx|jks|tfstate|tfvars))$/i;
const KEY =
  /PRIVATE KEY-----\s*(\\n)?[\w+/]{20}|(?<![\w-])(sk-(?=[\w-]*\d)(?=[\w-]*[A-Z])[\w-]{32,}|gh[pousr]_\w{36}|github_pat_\w{40}|xox[a-z]-\d[\w-]{20}|AKIA[A-Z2-7]{16}\b|AIza[\w-]{35}|hf_[A-Za-z]{34}\b)/;
/** A job, a run, a comparison and a report each have one of these, and all hold gold answers. */
const WORK_MARKS = ["work.json", "job.json", "summary.json", "compare.json", "comparison.json", "charts/charts.json"];

const [answers, graders] = [new Set<string>(), new Set<string>()];

/** Keeps a file or folder that holds answers out of every later sandbox. */
export function conceal(path: string): void {
  answers.add(path);
}

/** The same for the files of a task or a scorer, which a program gets only if it is made of them too. */
export function concealUnlessNamed(main: string | undefined, sources: readonly string[]): void {
  // A library may be the agent's as well, and be found in ways that no name shows.
  const isShared = (path: string): boolean =>
    /\.(py|[cm]?[jt]sx?)$/.test(path) && !/(^|[/._])(tests?|specs?)[/._]/.test(path);
  for (const path of [main ?? [], sources.filter((one) => !isShared(one))].flat()) graders.add(path);
}

/** By their real paths. */
export function concealed(): Record<"answers" | "graders", string[]> {
  const real = (paths: Set<string>): string[] =>
    [...paths].flatMap((one) => (existsSync(one) ? realpathSync(one) : []));
  return { answers: real(answers), graders: real(graders) };
}

export function concealedIn(path: string): string[] {
  return concealed().answers.filter((one) => `${one}/`.startsWith(`${path}/`));
}

export function hasPrivateName(path: string): boolean {
  // A Python package may be called `secrets`.
  return PRIVATE_NAME.test(basename(path)) && !existsSync(join(path, "__init__.py"));
}

export function holdsKey(text: string): boolean {
  return KEY.test(text) || withoutSecrets(text) !== text;
}

export function isWorkFolder(folder: string): boolean {
  return WORK_MARKS.map((name) => join(folder, name)).some(
    (path) =>
      existsSync(path) &&
      statSync(path).isFile() &&
      /"schema": *"promptgrid\//.test(readFileSync(path, "latin1").slice(0, 200)),
  );
}
