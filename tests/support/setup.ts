import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { afterAll, vi } from "vitest";
import { cleanups } from "./cleanup.js";

// Tests must not reach the developer's own servers, keys or caches.
for (const name of Object.keys(process.env)) {
  if (/^(OPENAI_|ANTHROPIC_|OLLAMA_HOST|TASK_ENDPOINTS|VLLM_|REFLECTION_|SWE_|HF_TOKEN)/.test(name))
    delete process.env[name];
}
process.env.PROMPTGRID_CACHE = join(tmpdir(), `pg-test-cache-${userInfo().uid}-${process.ppid}`);

const variables = { ...process.env };
afterAll(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  vi.unstubAllEnvs();
  for (const name of Object.keys(process.env)) if (!(name in variables)) delete process.env[name];
  Object.assign(process.env, variables);
});
