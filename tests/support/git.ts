import { execFileSync } from "node:child_process";

const SETTINGS = ["user.name=T", "user.email=t@example.com", "protocol.file.allow=always"].flatMap((one) => [
  "-c",
  one,
]);

export function git(cwd: string, ...args: string[]): string {
  return execFileSync("git", [...SETTINGS, ...args], { cwd, stdio: "pipe" }).toString();
}

/** Commits all that is in a folder, which becomes a repository if it is none. */
export function commitAll(cwd: string): void {
  git(cwd, "init", "-q", "-b", "main");
  git(cwd, "add", "-A");
  git(cwd, "commit", "-qm", "A change");
}
