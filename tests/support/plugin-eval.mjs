// Runs the real `claude plugin eval` in this folder, on the model behind a Unix socket. Run it where loopback is the whole network.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";

const [socket, HOME, out] = process.argv.slice(2);
const server = createServer((client) =>
  client
    .on("error", () => {})
    .pipe(connect(socket).on("error", () => {}))
    .pipe(client),
);
await once(server.listen(0, "127.0.0.1"), "listening");
const env = {
  HOME,
  PATH: process.env.PATH,
  ANTHROPIC_API_KEY: "made-up",
  ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`,
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
};
const flags = `--trust-plugin --no-publish --ablation none --runs 1 --json ${out} --output-dir ${HOME}/results --allow-tools Write`;
spawn("claude", ["plugin", "eval", ".", ...flags.split(" ")], { env, stdio: "inherit" }).on("exit", () =>
  process.exit(0),
);
