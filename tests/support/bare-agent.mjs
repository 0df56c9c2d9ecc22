// Prints the first request with tools that a coding agent sends when it is started in this folder as a user would.
// Run it where loopback is the whole network. It shares no code with promptgrid's presets.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";

const [agent, model, HOME] = process.argv.slice(2);
const server = createServer(async (request, response) => {
  const body = await text(request);
  if (!body.includes('"tools":[{')) return void response.writeHead(404).end("{}");
  process.stdout.write(body, () => {
    process.kill(-child.pid, "SIGKILL");
    process.exit(0);
  });
});
await once(server.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${server.address().port}`;
const { command, home = {} } = {
  codex: {
    command: ["codex", "exec", "--model", model],
    home: {
      ".codex/config.toml": `openai_base_url = "${origin}/v1"\nprojects."${process.cwd()}".trust_level = "trusted"`,
    },
  },
  "claude-code": { command: ["claude", "--print", "--model", model] },
  opencode: {
    command: ["opencode", "run", "--model", `anthropic/${model}`],
    home: {
      ".config/opencode/opencode.json": JSON.stringify({
        provider: { anthropic: { options: { baseURL: `${origin}/v1` } } },
      }),
    },
  },
  pi: {
    command: ["pi", "--print", "--approve", "--model", `anthropic/${model}`],
    home: { ".pi/agent/models.json": JSON.stringify({ providers: { anthropic: { baseUrl: origin } } }) },
  },
}[agent];
for (const [path, content] of Object.entries(home)) {
  mkdirSync(dirname(join(HOME, path)), { recursive: true });
  writeFileSync(join(HOME, path), content);
}
const keys = { ANTHROPIC_API_KEY: "made-up", CODEX_API_KEY: "made-up", ANTHROPIC_BASE_URL: origin };
const env = { ...keys, HOME, PATH: process.env.PATH, PWD: process.cwd(), npm_config_offline: "true" };
const child = spawn(command[0], command.slice(1), { env, detached: true, stdio: ["pipe", "ignore", "inherit"] });
child.stdin.end("Do it.");
child.on("exit", () => setTimeout(() => process.exit(1), 1000));
