import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { buildMini } from "../../tasks/swe-mini/build.js";
import { folderWith } from "./cli.js";
import { put } from "./swe.js";

const PROGRAMS =
  "bash sh env cat cp cut find rm mkdir mktemp mkfifo head tail readlink grep sed tar touch sleep ls tr git python3";

/** The host's programs, a conda that only sets PATH, and a checkout with the faults of the official images. */
const ASSEMBLE = `set -e
mkdir -p root/{usr/bin,usr/lib,usr/lib64,etc,tmp,root,proc,sys,dev,var/tmp,opt/miniconda3/{bin,envs/testbed/bin}}; cd root
ln -s usr/bin bin; ln -s usr/lib lib; ln -s usr/lib64 lib64; chmod 1777 tmp
for name in ${PROGRAMS}; do cp -L "$(PATH=/usr/bin:/bin type -P $name)" usr/bin; done
for library in $(ldd usr/bin/* "$NODE" | grep -o '/[^ ]*\\.so[^ ]*' | sort -u); do cp -L --parents "$library" .; done
library=$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))'); mkdir -p ".$library/lib-dynload"
cp -Rp "$library"/{*.py,encodings,collections,importlib,re,unittest,json} ".$library"
if [ -n "$PIP" ]; then
  for part in "$library"/*/; do [[ $part == */config-* ]] || cp -RLp "$part" ".$library"; done
  cp -RL --parents /usr/lib/python3/dist-packages/pip .
  for needed in $(ldd "$library"/lib-dynload/*.so | grep -o '=> /[^ ]*' | cut -c4- | sort -u); do cp -L --parents "$needed" .; done
fi
cp -R --parents /usr/lib/locale/C.* .
echo 'root:x:0:0::/root:/bin/bash' >etc/passwd; echo 'root:x:0:' >etc/group; : >etc/hosts
echo 'conda() { PATH=/opt/miniconda3/envs/$2/bin:$PATH; }' >opt/miniconda3/bin/activate
ln -s /usr/bin/python3 opt/miniconda3/envs/testbed/bin/python
git init -q testbed; cd testbed; git config user.name t; git config user.email t@example.com
git fetch -q "$CLONE" "$BASE"; git checkout -q "$BASE"; git tag v1.0
git apply ../../gold.diff; git commit -qam 'The secret fix'; git tag later; git checkout -q "$BASE"
echo '# edited in the image' >>run_tests.py; git commit -qam SWE-bench
mkdir build; echo stray >build/lib.py
cd ..; tar --owner=0 --group=0 -cf ../layer.tar .`;

const digestOf = (bytes: Buffer) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

/** A swe-mini row in the new layout, and a registry on loopback that serves its image under any name but "missing". */
export async function miniImage({ pip = false } = {}) {
  const { rows, repoCache } = await buildMini();
  const mini = rows.find((row) => row.test_patch.includes("new file")) as (typeof rows)[number];
  const folder = folderWith({ "gold.diff": mini.patch });
  const env = {
    PATH: process.env.PATH,
    CLONE: join(repoCache, mini.repo.replace("/", "__")),
    BASE: mini.base_commit,
    NODE: process.execPath,
    PIP: pip ? "1" : "",
  };
  const tar = execFileSync("bash", ["--norc", "-c", `${ASSEMBLE}; cat ../layer.tar`], {
    cwd: folder,
    env,
    maxBuffer: 2 ** 28,
  });
  const layer = gzipSync(tar, { level: 1 });
  const architecture = process.arch === "x64" ? "amd64" : process.arch;
  const json = (value: object) => Buffer.from(JSON.stringify(value));
  const config = json({
    architecture,
    os: "linux",
    config: { Env: ["FROM_IMAGE=1"] },
    history: [{ created: "2025-01-01T00:00:00Z", created_by: "assemble" }],
    rootfs: { type: "layers", diff_ids: [digestOf(tar)] },
  });
  const describe = (type: string, bytes: Buffer) => ({
    mediaType: `application/vnd.oci.image.${type}`,
    digest: digestOf(bytes),
    size: bytes.length,
  });
  const mediaType = "application/vnd.oci.image.manifest.v1+json";
  const manifest = json({
    schemaVersion: 2,
    mediaType,
    config: describe("config.v1+json", config),
    layers: [describe("layer.v1.tar+gzip", layer)],
  });

  const pulls: string[] = [];
  const server = createServer(({ url = "", method }, response) => {
    if (url.includes("stalled")) return;
    if (url === "/v2/") return void response.end("{}");
    const body = url.includes("/manifests/") ? manifest : [config, layer].find((blob) => url.endsWith(digestOf(blob)));
    if (!body || url.includes("missing")) return void response.writeHead(404).end();
    if (body === layer && method === "GET") pulls.push(url);
    response.writeHead(200, {
      "content-type": mediaType,
      "content-length": body.length,
      "docker-content-digest": digestOf(body),
    });
    response.end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const registry = `127.0.0.1:${(server.address() as AddressInfo).port}`;

  const eval_script = [
    ...[
      "#!/bin/bash",
      "set -uxo pipefail",
      "source /opt/miniconda3/bin/activate",
      "conda activate testbed",
      "cd /testbed",
    ],
    ...[
      "git config --global --add safe.directory /testbed",
      "git status",
      "git show",
      `git -c core.fileMode=false diff ${mini.base_commit}`,
    ],
    `git checkout ${mini.base_commit} tests/test_regression.py`,
    `git apply -v - <<'EOF_114329324912'\n${mini.test_patch}\nEOF_114329324912`,
    ...[": '>>>>> Start Test Output'", "python run_tests.py tests/test_regression.py", ": '>>>>> End Test Output'", ""],
  ].join("\n");
  const row = { ...mini, eval_script };
  const others = ["second", "third", "missing", "stalled"].map((name) => ({ ...row, instance_id: name }));
  put(folder, {
    "rows.json": JSON.stringify([row, ...others]),
    "registries.conf": `[[registry]]\nlocation = "${registry}"\ninsecure = true\n`,
    "storage.conf": `[storage]\ndriver = "overlay"\ngraphroot = "${folder}/storage"\nrunroot = "${folder}/run"\n[storage.options.overlay]\nskip_mount_home = "true"\n`,
    "containers.conf":
      '[containers]\ndefault_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]\n[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n',
  });
  return {
    row,
    pulls,
    folder,
    digest: digestOf(manifest),
    settings: { data: join(folder, "rows.json"), image_registry: registry },
    /** Points each runtime at this registry, and at a store of its own. */
    env: {
      CONTAINERS_REGISTRIES_CONF: join(folder, "registries.conf"),
      CONTAINERS_STORAGE_CONF: join(folder, "storage.conf"),
      CONTAINERS_CONF: join(folder, "containers.conf"),
      APPTAINER_NO_HTTPS: "1",
    },
    close: () => server.close().closeAllConnections(),
  };
}
