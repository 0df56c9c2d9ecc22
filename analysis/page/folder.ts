import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { InputError } from "../../core/errors.js";
import { writeJson, writeWhole } from "../../system/files.js";
import { makeFolder } from "../../system/folder.js";
import { readStored } from "../../system/work-folder.js";
import { dataScript, PAGE_MARK } from "./html.js";

const ChartList = z.object({
  schema: z.literal("promptgrid/charts@1"),
  charts: z.array(z.object({ files: z.array(z.string().regex(/^\w[\w.+-]*$/)) })),
});

export interface ListedChart {
  title: string;
  subject: string;
  label: string;
  files: string[];
}

const DATA_FILE = /^(job|comparison|rollout)-[0-9a-f]{20}\.js$/;

/** Where a report is written. It replaces an earlier report whole, and touches nothing else. */
export class ReportFolder {
  readonly page: string;
  readonly #list: string;
  readonly #earlier: string[];
  readonly #data = new Set<string>();
  readonly #charts: ListedChart[] = [];

  constructor(private readonly dir: string) {
    this.page = join(dir, "index.html");
    this.#list = join(dir, "charts", "charts.json");
    if (statSync(dir, { throwIfNoEntry: false })?.isFile())
      throw new InputError(`--out: ${dir} is a file. Give a folder.`);
    if (existsSync(this.page) && !readFileSync(this.page, "utf8").includes(PAGE_MARK)) {
      throw new InputError(`${this.page} is not a promptgrid report, so it is left alone. Choose another --out.`);
    }
    this.#earlier = readStored(this.#list, ChartList)?.charts.flatMap(({ files }) => files) ?? [];
    for (const folder of ["data", "charts"]) makeFolder(join(dir, folder));
  }

  hasData(name: string): boolean {
    return this.#data.has(`${name}.js`);
  }

  writeData(name: string, json: string): void {
    this.#data.add(`${name}.js`);
    writeFileSync(join(this.dir, "data", `${name}.js`), dataScript(json));
  }

  /** Writes one file per extension. */
  writeChart(name: string, about: Omit<ListedChart, "files">, contents: Record<string, string | Uint8Array>): void {
    const files = Object.entries(contents).map(([extension, content]) => {
      writeFileSync(join(this.dir, "charts", `${name}.${extension}`), content);
      return `${name}.${extension}`;
    });
    this.#charts.push({ ...about, files });
  }

  /** Writes the page, then removes what is left of the earlier report, which may hold rows that are now withheld. */
  finish(html: string): void {
    writeWhole(this.page, html);
    const current = new Set(this.#charts.flatMap(({ files }) => files));
    for (const file of this.#earlier) if (!current.has(file)) rmSync(join(this.dir, "charts", file), { force: true });
    for (const file of readdirSync(join(this.dir, "data"))) {
      if (DATA_FILE.test(file) && !this.#data.has(file)) rmSync(join(this.dir, "data", file));
    }
    writeJson(this.#list, { schema: "promptgrid/charts@1", charts: this.#charts });
  }
}
