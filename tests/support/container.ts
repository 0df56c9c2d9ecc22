import { execFileSync } from "node:child_process";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { which } from "../../system/process.js";
import { folderWith } from "./cli.js";

export const lacksPodman = !process.env.CI && !(which("podman") && which("busybox") && process.getuid?.() === 0);

const PROGRAMS =
  "bash sh env cat cp cut chmod find rm mv mkdir mktemp mkfifo head tail readlink grep sed tar touch sleep ls tr wc sort uname git python3";
const ASSEMBLE = `set -e
mkdir -p root/{usr/{bin,sbin,lib,lib64,local/bin,local/sbin},etc,tmp,root}; cd root
for name in bin sbin lib lib64; do ln -s usr/$name $name; done; chmod 1777 tmp
for name in ${PROGRAMS}; do cp -L "$(PATH=/usr/bin:/bin type -P $name)" usr/bin; done; cp -L "$NODE" usr/bin/node
library=$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))')
cp -Rp --parents "$library" /usr/lib/locale/C.* .
for needed in $(ldd usr/bin/* "$library"/lib-dynload/*.so | grep -o '/[^ ]*\\.so[^ :]*' | sort -u); do cp -L --parents "$needed" .; done
echo 'root:x:0:0::/root:/bin/bash' >etc/passwd; echo 'root:x:0:' >etc/group; : >etc/in-the-image
tar -cf - . | podman import --quiet - localhost/stand-in`;

/** The variables of a machine that has Podman with one small image, Node, git and BusyBox, and nothing else. */
export function laptop(): NodeJS.ProcessEnv {
  const [bin, store] = [folderWith(), folderWith()];
  const settings = folderWith({
    "storage.conf": `[storage]\ndriver = "overlay"\ngraphroot = "${store}/storage"\nrunroot = "${store}/run"\n[storage.options.overlay]\nskip_mount_home = "true"\n`,
    "containers.conf":
      '[containers]\ndefault_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]\n[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n',
  });
  const engine = {
    CONTAINERS_STORAGE_CONF: join(settings, "storage.conf"),
    CONTAINERS_CONF: join(settings, "containers.conf"),
  };
  const env = { ...process.env, ...engine, NODE: process.execPath };
  execFileSync("bash", ["--norc", "-c", ASSEMBLE], { cwd: folderWith(), env, stdio: "pipe" });
  for (const name of ["node", "git", "podman", "runc"]) symlinkSync(which(name), join(bin, name));
  for (const name of `${execFileSync("busybox", ["--list"])}`.trim().split("\n"))
    if (!existsSync(join(bin, name))) symlinkSync(which("busybox"), join(bin, name));
  return { ...engine, PATH: bin, PROMPTGRID_SANDBOX_IMAGE: "localhost/stand-in", PROMPTGRID_CACHE: folderWith() };
}
