import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../core/errors.js";
import type { Mount } from "../core/workspace.js";
import { assetPath } from "../system/assets.js";
import { cachePath } from "../system/cache.js";
import { concealed } from "../system/concealed.js";
import { outputOf, which } from "../system/process.js";
import { copyTree, makeScratch, removeScratch } from "../system/scratch.js";
import { CLEAN_ENV, type Sandbox } from "./sandbox.js";

/** As process 1, the supervisor cannot be ended by a signal from inside, such as an agent's careless `kill`. */
const ISOLATION = "--unshare-all --as-pid-1 --die-with-parent --new-session --cap-drop ALL --hostname sandbox".split(
  " ",
);
const AS_ROOT = ["--unshare-user", "--uid", "0", "--gid", "0"];
const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
const FROM_ETC = [
  "alternatives",
  "ld.so.cache",
  "passwd",
  "group",
  "nsswitch.conf",
  "fonts",
  "mime.types",
  "ssl/certs",
  // Not its settings.xml, which may hold passwords.
  "maven/m2.conf",
  "maven/logging",
];
const FOR_NETWORK = ["/etc/hosts", "/etc/resolv.conf"];
const APPARMOR = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const TEMPORARY_BYTES = String(2 * 2 ** 30);

/** Debian's Java does not start without these. `management` may hold passwords. */
function javaSettings(): string[] {
  return readdirSync("/etc")
    .filter((name) => /^java-\d+-openjdk$/.test(name))
    .flatMap((java) => readdirSync(`/etc/${java}`).flatMap((name) => (name === "management" ? [] : `${java}/${name}`)));
}

/** The host's programs and libraries, read-only, and none of the user's files. */
function hostSystem(): string[] {
  const system = SYSTEM.filter((path) => existsSync(path)).flatMap((path) =>
    lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path],
  );
  const etc = [...FROM_ETC, ...javaSettings()].flatMap((name) => ["--ro-bind-try", `/etc/${name}`, `/etc/${name}`]);
  return [...system, ...etc, ...covers()];
}

/** A container often has the project under /usr/src, and a global install puts swe-mini's answers under /usr/lib. */
function covers(): string[] {
  return [homedir(), process.cwd(), assetPath(""), cachePath(), ...concealed().answers]
    .filter((path) => existsSync(path))
    .map((path) => realpathSync(path))
    .filter((path) => /^\/usr\/(?!(local|s?bin|lib|share)$)/.test(path))
    .flatMap((path) => (lstatSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path]));
}

async function works(bwrap: string, args: string[], complain?: (why: string) => void): Promise<boolean> {
  try {
    await outputOf([bwrap, ...ISOLATION, ...hostSystem(), ...args, "/bin/sh", "-c", ":"]);
    return true;
  } catch (error) {
    complain?.(explainRefusal(messageOf(error), existsSync(APPARMOR) && readFileSync(APPARMOR, "utf8").trim() === "1"));
    return false;
  }
}

/** Why an installed bubblewrap does not start, and what to do. Ubuntu 24.04 is `restricted` as it comes. */
export function explainRefusal(words: string, restricted: boolean): string {
  const profile = "/etc/apparmor.d/bwrap-userns-restrict";
  const fix = restricted
    ? [
        "AppArmor keeps it from making user namespaces. Load the profile that allows them:",
        "  sudo apt-get install apparmor-profiles",
        `  sudo install -m 0644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict ${profile}`,
        `  sudo apparmor_parser -r ${profile}`,
      ]
    : ["It needs user namespaces, which containers and some clusters turn off."];
  return [`bubblewrap is installed, but cannot start: ${words}`, ...fix].join("\n");
}

function network(shared: boolean | undefined): string[] {
  if (!shared) return ["--ro-bind", assetPath("sandbox/hosts"), "/etc/hosts"];
  return ["--share-net", ...FOR_NETWORK.flatMap((path) => ["--ro-bind-try", path, path])];
}

export interface Bubblewrap extends Sandbox {
  /** The same sandbox over an unpacked image, which it never changes. Absent where there are no overlays. */
  over?(rootfs: string): Sandbox;
}

/** Bubblewrap over the host's system folders, if it is installed and this host lets it run. */
export async function findBubblewrap(complain?: (why: string) => void): Promise<Bubblewrap | undefined> {
  const bwrap = which("bwrap");
  if (!bwrap || !(await works(bwrap, ["--proc", "/proc"], complain))) return undefined;
  const [overlays, sizes] = await Promise.all([
    works(bwrap, ["--overlay-src", "/usr/share", "--tmp-overlay", "/tmp"]),
    works(bwrap, ["--size", TEMPORARY_BYTES, "--tmpfs", "/tmp"]),
  ]);
  const temporary = (path: string): string[] => [...(sizes ? ["--size", TEMPORARY_BYTES] : []), "--tmpfs", path];
  const basics = ["--proc", "/proc", "--dev", "/dev", ...temporary("/tmp")];

  const sandbox = (system: () => string[], ...inMemory: string[]): Sandbox => ({
    name: "bwrap",
    async launch(spec) {
      let copies: string | undefined;
      const mount = async ({ source, target, mode }: Mount, index: number): Promise<string[]> => {
        if (mode !== "scratch") return [mode === "read" ? "--ro-bind" : "--bind", source, target];
        if (overlays) return ["--overlay-src", source, "--tmp-overlay", target];
        copies ??= makeScratch(spec.scratchRoot);
        const copy = join(copies, String(index));
        await copyTree(source, copy);
        return ["--bind", copy, target];
      };
      const mounts = (await Promise.all(spec.mounts.map(mount))).flat();
      return {
        file: bwrap,
        args: [...ISOLATION, ...system(), ...network(spec.network), ...mounts, "--chdir", spec.cwd, "/bin/bash"],
        env: { ...CLEAN_ENV, ...spec.env },
        // Changes to an overlay are held in the file system of the root. What is mounted over one of these is a disk.
        watched: {
          inMemory: ["/", "/dev", "/tmp", ...inMemory].filter(
            (path) => !spec.mounts.some(({ target }) => target === path),
          ),
          onDisk: copies,
        },
        cleanUp: async () => (copies ? removeScratch(copies) : undefined),
      };
    },
  });
  const over = (rootfs: string): Sandbox =>
    sandbox(() => [...AS_ROOT, "--overlay-src", rootfs, "--tmp-overlay", "/", ...basics]);
  return {
    ...sandbox(() => [...basics, ...temporary("/root"), ...hostSystem()], "/root"),
    isHosted: true,
    ...(overlays && { over }),
  };
}
