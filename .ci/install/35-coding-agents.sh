# The four coding agents, and a published MCP server. Two of the agents put their binary in place with a script.
command -v rg >/dev/null || apt_install ripgrep
coding_agents="${XDG_CACHE_HOME:-$HOME/.cache}/promptgrid-ci/coding-agents"
npm install --prefix "$coding_agents" --ignore-scripts --no-audit --no-fund --loglevel=error \
  @openai/codex@0.177.3 @anthropic-ai/claude-code@2.1.358 opencode-ai@1.19.5 @mariozechner/pi-coding-agent@0.73.1 \
  @modelcontextprotocol/server-filesystem@2026.8.31
node "$coding_agents/node_modules/@anthropic-ai/claude-code/install.cjs"
(cd "$coding_agents/node_modules/opencode-ai" && node postinstall.mjs)
export CODING_AGENTS_BIN="$coding_agents/node_modules/.bin"
