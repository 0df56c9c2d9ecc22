import { spawnSync } from "node:child_process";
import { chromium } from "playwright-core";

const executablePath = spawnSync("which", ["chromium"], { encoding: "utf8" }).stdout?.trim();

export const lacksBrowser = !process.env.CI && !executablePath;
export const launchBrowser = () => chromium.launch({ executablePath, timeout: 100_000 });
