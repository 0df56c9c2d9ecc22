import { findBubblewrap } from "../../sandbox/bubblewrap.js";

/** Under CI a missing bubblewrap fails these tests, and does not skip them. */
export const lacksSandbox = !process.env.CI && !(await findBubblewrap());
