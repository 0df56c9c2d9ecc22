// Why a change gives no row, and what the user can do about it.

/** `detail` is what a program said. */
export type Dropped = { dropped: string; detail?: string; next?: string };

export const NO_RUNNER = "its tests have no runner that promptgrid knows";
export const NEEDS_SERVICE = "the tests of its fix need a service or a network";
export const LACKS_PACKAGE = "its tests import something that is not installed";
export const NONE_PASSES = "no test passes with its fix here";
export const TOO_SLOW = "its tests ran out of time";

export const NEXT_STEPS: Record<string, string> = {
  [NO_RUNNER]: "Pass --setup and --test. A command that writes JUnit XML to $JUNIT_XML gives the best rows.",
  [NEEDS_SERVICE]: "Tests have no network. If the service can run on this machine, have --test start it first.",
  [LACKS_PACKAGE]: "Put the command that installs it under install in the task file, or pass --setup.",
  [NONE_PASSES]: "Put the commands that work under test and build in the task file, or pass --test.",
  [TOO_SLOW]: "Raise --test-timeout.",
};
