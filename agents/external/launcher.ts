// Runs inside the sandbox, so it imports nothing of ours. It relays the sandbox's loopback to the gateway's socket,
// starts the agent, and prints how that ended.

import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect as openSession } from "node:http2";
import { type AddressInfo, connect, createServer } from "node:net";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { Duplex, type Readable } from "node:stream";

export interface Launching {
  /** The gateway's socket, or the port of a bridge to it. */
  socket: string | number;
  /** Stands for the relay's address, wherever it occurs. */
  origin: string;
  command: string[];
  env: Record<string, string>;
  /** Files to write, by their paths in the home folder. */
  home: Record<string, string>;
  stdin: string;
}

const KEPT_CHARACTERS = 2 ** 20;
const LAST_WORDS_MS = 200;

function endOf(stream: Readable): () => string {
  let end = "";
  stream.setEncoding("utf8").on("data", (text: string) => {
    end = (end + text).slice(-KEPT_CHARACTERS);
  });
  return () => end;
}

function start({ command: [program = "", ...args], env, home, stdin }: Launching): void {
  // A login shell would lose the task's environment.
  const profile = `export PATH='${process.env.PATH?.replaceAll("'", "'\\''")}':"$PATH"\n`;
  for (const [path, text] of Object.entries({ ".bash_profile": profile, ...home })) {
    mkdirSync(dirname(join(homedir(), path)), { recursive: true });
    writeFileSync(join(homedir(), path), text);
  }
  const agent = spawn(program, args, { env: { ...process.env, ...env } });
  const [stdout, stderr] = [endOf(agent.stdout), endOf(agent.stderr)];
  let ended = false;
  const report = (exitCode: number | null, fault = ""): void => {
    if (!ended)
      process.stdout.write(JSON.stringify({ stdout: stdout(), stderr: stderr() + fault, exitCode }), () =>
        process.exit(),
      );
    ended = true;
  };
  agent.on("error", ({ message }) => report(127, message));
  agent.on("close", (exitCode) => report(exitCode));
  // A job that it left in the background may hold its output open.
  agent.on("exit", (exitCode) => setTimeout(report, LAST_WORDS_MS, exitCode));
  agent.stdin.on("error", () => undefined).end(stdin);
}

/** Listens on loopback, and joins each connection to one that `open` makes. */
function listen(open: () => Duplex, then: (port: number) => void): void {
  const relay = createServer({ noDelay: true }, (near) => {
    const far = open();
    near.pipe(far).pipe(near);
    near.on("error", () => undefined).on("close", () => far.destroy());
    far.on("error", () => near.destroy());
  }).listen(0, "127.0.0.1", () => then((relay.address() as AddressInfo).port));
}

if (process.argv[2] === "bridge") {
  const pipes = Duplex.from({ readable: process.stdin, writable: process.stdout });
  const session = openSession("http://gateway", { createConnection: () => pipes }).on("close", () => process.exit());
  listen(
    () => session.request({ ":method": "POST" }),
    (port) => console.error(`port ${port}`),
  );
} else {
  const text = readFileSync(0, "utf8");
  const { socket, origin }: Launching = JSON.parse(text);
  listen(
    () => (typeof socket === "string" ? connect(socket) : connect({ port: socket, host: "127.0.0.1", noDelay: true })),
    (port) => start(JSON.parse(text.replaceAll(origin, `http://127.0.0.1:${port}`))),
  );
}
