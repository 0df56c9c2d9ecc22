import { expect, test } from "vitest";
import { findBubblewrap } from "../../sandbox/bubblewrap.js";
import { ShellEnded, startShell } from "../../sandbox/shell.js";
import { folderWith } from "../support/cli.js";
import { lacksSandbox } from "../support/sandbox.js";

const MB = 2 ** 20;
const start = async () =>
  startShell(await findBubblewrap(), {
    cwd: "/box",
    mounts: [{ source: folderWith(), target: "/box", mode: "scratch" }],
    caps: { memory: 150 * MB, processes: 40, files: 40 * MB },
  });
const hold = (mb: number, then = "") =>
  `/usr/bin/python3 -c "import os, time; x = b'x' * ${mb * MB}; ${then} time.sleep(3)"`;

// Each is bounded, so that a cap which fails does the machine no harm.
test.skipIf(lacksSandbox).each([
  ["memory", `for i in 1 2 3 4; do setsid ${hold(60)} & done; sleep 20`],
  ["processes", "for i in $(seq 60); do setsid sleep 20 & done; sleep 20"],
  ["files", "for i in 1 2 3 4 5; do head -c 6M /dev/zero | tee f$i >/dev/shm/f$i; done; sleep 20"],
])("past its cap on %s, a sandbox's commands are killed, and it goes on", async (exceeded, command) => {
  const shell = await start();
  try {
    await shell.run("export X=1");
    const result = await shell.run(command);
    expect(result).toMatchObject({ exitCode: 137, exceeded });
    expect(`${result.stdout}`).toContain(`${exceeded} in all`);
    expect(await shell.run("sleep 0.5; rm -f f* /dev/shm/f*; sleep 0.5; echo $X")).toMatchObject({
      stdout: Buffer.from("1\n"),
    });
    expect(await shell.exec(command)).toMatchObject({ exitCode: 137, exceeded });
    expect(`${(await shell.exec("cat /proc/[0-9]*/comm")).stdout}`).not.toMatch(/sleep|python/);
  } finally {
    await shell.close();
  }
});

test.skipIf(lacksSandbox)("memory that forked processes share counts once", async () => {
  const shell = await start();
  expect(await shell.run(hold(60, "os.fork(); os.fork();")).finally(shell.close)).toMatchObject({ exitCode: 0 });
});

test.skipIf(lacksSandbox)("a sandbox whose files go on growing is ended", async () => {
  const shell = await start();
  const grow = async () => {
    for (let round = 0; round < 8; round++) await shell.run(`head -c 30M /dev/zero >f${round}; sleep 1`);
  };
  await expect(grow().finally(shell.close)).rejects.toThrow(ShellEnded);
});
