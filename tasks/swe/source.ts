import type { Notice } from "../../core/progress.js";
import { hubFile } from "../../data/remote.js";
import type { SweSettings } from "./settings.js";

const FILE = "data/test-00000-of-00001.parquet";
const SETS = {
  verified: { repo: "SWE-bench/SWE-bench_Verified", revision: "78f471bf655a3137b2e8a75af1501690ec009ec3" },
  lite: { repo: "SWE-bench/SWE-bench_Lite", revision: "b0dde1093fe417d83b7184254edf8199c1f0dff5" },
  full: { repo: "princeton-nlp/SWE-bench", revision: "e48e2bd1e9fecd5bbd641e9414ac59da9f2e69f6" },
  // The same rows in version 5's layout, with its corrections. `full` keeps its rows for the jobs that use them.
  "full-v5": { repo: "SWE-bench/SWE-bench", revision: "main" },
  multilingual: { repo: "SWE-bench/SWE-bench_Multilingual", revision: "main" },
};

/** The file that holds the rows, and the names by which results and the official harness know it. */
export async function locateRows(
  { data, subset, revision = SETS[subset].revision }: SweSettings,
  notice: Notice,
): Promise<{ path: string; source?: string; datasetName: string }> {
  if (data) return { path: data, datasetName: data };
  const { repo } = SETS[subset];
  return {
    path: await hubFile({ repo, file: FILE, revision }, notice),
    source: `${repo}@${revision}`,
    datasetName: repo,
  };
}
