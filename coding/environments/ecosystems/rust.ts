import { posix } from "node:path";
import { tableAt } from "../../tree.js";
import { atLeast, type Ecosystem, firstOf, versionFile } from "./ecosystem.js";

export const rust: Ecosystem = {
  sources: /\.rs$/,
  manifest: /(^|\/)Cargo\.toml$/,
  anchors: ["Cargo.lock"],
  nests: true,
  locks: /(^|\/)(Cargo\.lock|\.cargo\/config(\.toml)?)$/,
  // The versions of the workspace's own crates change with each release.
  essence(tree, path) {
    const text = tree.text(path);
    if (path.endsWith(".lock")) return text.split("\n\n").filter((entry) => entry.includes("\nsource = "));
    return text
      .replace(/^version *=.*/m, "")
      .replace(/^.*\bpath *=.*/gm, (line) => line.replace(/version *= *"[^"]*"/, ""));
  },
  recipe(tree, directory) {
    const [line, pin] = versionFile(tree, directory, "rust-toolchain.toml", "rust-toolchain");
    const manifest = posix.join(directory, "Cargo.toml");
    const least = [["package"], ["workspace", "package"]].map((keys): [unknown, string] => [
      atLeast(tableAt(tree.table(manifest), ...keys)["rust-version"]),
      manifest,
    ]);
    const channel = line?.startsWith("[") ? tableAt(tree.table(pin ?? ""), "toolchain").channel : line;
    return { tools: { rust: firstOf([channel, pin], ...least) }, install: "cargo fetch" };
  },
  managers: [],
  env: (home) => ({
    CARGO_HOME: home,
    CARGO_TARGET_DIR: `${home}/target`,
    CARGO_INCREMENTAL: "0",
    CARGO_PROFILE_DEV_DEBUG: "0",
    CARGO_PROFILE_TEST_DEBUG: "0",
    CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS: "fallback",
  }),
  offline: { CARGO_NET_OFFLINE: "true" },
  carried: ["registry", "git", "target"],
  kitOf: (tree, directory, file) => ({
    runner: "cargo",
    directory: posix.dirname(tree.nearest(posix.dirname(file), "Cargo.toml") ?? `${directory}/_`),
  }),
};
