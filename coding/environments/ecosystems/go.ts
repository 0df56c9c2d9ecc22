import { posix } from "node:path";
import { compareVersions, partsOf } from "../versions.js";
import { atLeast, type Ecosystem, firstOf } from "./ecosystem.js";

export const go: Ecosystem = {
  sources: /\.go$/,
  manifest: /(^|\/)go\.mod$/,
  anchors: ["go.work"],
  nests: false,
  locks: /(^|\/)(go\.(sum|work)|go\.work\.sum)$/,
  recipe(tree, directory) {
    const path = tree.nearest(directory, "go.work", "go.mod") ?? "";
    const versions = [...tree.text(path).matchAll(/^(?:go |toolchain go)(\d\S*)/gm)].map(([, version = ""]) => version);
    const newest = versions.sort((a, b) => compareVersions(partsOf(a), partsOf(b))).at(-1);
    return { tools: { go: firstOf([atLeast(newest), path]) }, install: "go mod download" };
  },
  managers: [],
  env: (home) => ({
    GOPATH: home,
    GOBIN: `${home}/bin`,
    GOCACHE: `${home}/cache`,
    GOFLAGS: "-modcacherw -buildvcs=false",
    GOTOOLCHAIN: "local",
  }),
  offline: { GOPROXY: "off" },
  carried: ["pkg", "cache"],
  kitOf: (tree, _directory, file) => ({
    runner: "go",
    directory: posix.dirname(tree.nearest(posix.dirname(file), "go.mod") ?? "."),
  }),
};
