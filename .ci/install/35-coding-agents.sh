# The four coding agents, and a published MCP server. Two of the agents put their binary in place with a script.
command -v rg >/dev/null || apt_install ripgrep
# For Claude Code's own sandbox.
apt_install socat
coding_agents="${XDG_CACHE_HOME:-$HOME/.cache}/promptgrid-ci/coding-agents"
npm install --prefix "$coding_agents" --ignore-scripts --no-audit --no-fund --loglevel=error \
  @openai/codex@0.177.3 @anthropic-ai/claude-code@2.1.358 opencode-ai@1.19.5 @earendil-works/pi-coding-agent@1.11.0 \
  @modelcontextprotocol/server-filesystem@2026.8.31
node "$coding_agents/node_modules/@anthropic-ai/claude-code/install.cjs"
(cd "$coding_agents/node_modules/opencode-ai" && node postinstall.mjs)
# pi needs a newer Node than promptgrid does.
[ -x "$coding_agents/node/bin/node" ] || micromamba create -q -y -p "$coding_agents/node" -c conda-forge nodejs=22
ln -sf "$coding_agents/node/bin/node" "$coding_agents/node_modules/.bin/node"
export CODING_AGENTS_BIN="$coding_agents/node_modules/.bin"
