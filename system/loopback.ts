import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

export interface Loopback {
  origin: string;
  close(): Promise<void>;
}

/** Serves JSON on loopback, by default on a free port. A path in its place names a Unix socket. */
export async function serveLoopback(
  handle: (request: IncomingMessage, response: ServerResponse) => Promise<void>,
  port: number | string = 0,
): Promise<Loopback> {
  const server = createServer((request, response) => {
    response.setHeader("content-type", "application/json");
    handle(request, response).catch((error: Error) => sendError(response, 400, error.message));
  });
  // A client that reuses a connection just as the server drops it would see a fault.
  server.keepAliveTimeout = 0;
  await once(
    server.listen(typeof port === "string" ? { path: port, writableAll: true } : { port, host: "127.0.0.1" }),
    "listening",
  );
  return {
    origin: typeof port === "string" ? port : `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}

export function sendError(response: ServerResponse, status: number, message: string, code?: string): void {
  if (response.headersSent) return void response.destroy();
  response
    .writeHead(status)
    .end(JSON.stringify({ type: "error", error: { message, type: "invalid_request_error", code } }));
}
