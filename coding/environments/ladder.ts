import { range } from "../../core/lists.js";
import type { Spec } from "./specs.js";

/** SWE-bench Verified came out on this day, with its images. Unpinned packages have moved on since. */
const VERIFIED = "2024-08-13";
/** conda, which made the official environments, has no packages for a Python past its end of life. */
const END_OF_LIFE: Record<string, string> = { "3.6": "2021-12-23", "3.7": "2023-06-27" };
/** The oldest Python that uv installs packages for. */
const OLDEST_MINOR = 6;
const LATER_PYTHONS = 3;
/** System programs of the official images that conda-forge has under the same name. */
const PROGRAMS = ["ffmpeg", "graphviz", "imagemagick"];

/** One way to build a row. */
export interface Rung {
  python: string;
  date: string;
  officialDate: string;
  programs: string[];
}

/** The ways to build a row, nearest to the official image first. `released` is the day of its version's last commit. */
export function ladderFor(spec: Spec, released: string, withPrograms: boolean): Rung[] {
  const minor = Math.max(OLDEST_MINOR, Number(spec.python.split(".")[1]));
  const asked = spec.pre_install.filter((step) => step.includes("apt-get")).flatMap((step) => step.split(" "));
  const programs = withPrograms ? PROGRAMS.filter((name) => asked.includes(name)) : [];
  const rung = (python: string): Rung => {
    const date = END_OF_LIFE[python] ?? VERIFIED;
    return { python, date, officialDate: date, programs };
  };
  const official = rung(`3.${minor}`);
  return [
    // The programs are large, and few tests need them.
    { ...official, programs: [] },
    ...(programs.length ? [official] : []),
    ...(released && released < official.date ? [{ ...official, date: released }] : []),
    ...range(LATER_PYTHONS).map((step) => rung(`3.${minor + step + 1}`)),
  ];
}
