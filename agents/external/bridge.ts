// A socket cannot cross into the virtual machine in which macOS runs containers. So a second launcher listens in the
// container, and carries its connections over its input and output, as the streams of one HTTP/2 session.

import { once } from "node:events";
import { createServer } from "node:http2";
import { connect } from "node:net";
import { Duplex } from "node:stream";
import { Outage } from "../../core/errors.js";
import { endOf, startProgram } from "../../system/process.js";

/** Starts that launcher by `command`, and gives the port in the container that leads to `socket`. */
export async function openBridge(command: string[], socket: string): Promise<{ port: number; close(): void }> {
  const program = startProgram(command);
  const complaint = endOf(program.stderr);
  const server = createServer().on("stream", (near) => {
    const far = connect(socket);
    near.respond();
    near.pipe(far).pipe(near);
    near.on("error", () => undefined).on("close", () => far.destroy());
    far.on("error", () => near.destroy());
  });
  server.emit(
    "connection",
    Duplex.from({ readable: program.stdout, writable: program.stdin }).on("error", () => undefined),
  );
  for (let port: string | undefined; ; ) {
    const hasEnded = await Promise.race([
      once(program.stderr, "data").then(() => false),
      program.exited.then(() => true),
    ]);
    port = /^port (\d+)\n/m.exec(complaint())?.[1];
    if (port) return { port: Number(port), close: program.kill };
    if (hasEnded) throw new Outage(`Node, which starts the agent, failed in the container. ${complaint().trim()}`);
  }
}
