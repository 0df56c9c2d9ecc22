/** What to do when the test file ends. Files share their modules, so a hook in one of those would run only once. */
export const cleanups: (() => unknown)[] = [];
