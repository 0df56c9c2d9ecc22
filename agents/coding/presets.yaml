# How to run each program without a terminal. It reads the task on standard input.
# {origin} and {token} are the gateway's, {model} is the model's ID, and {api} is the program's name for its API.
# {root} is the workspace, {window} the model's context window, and {provider} its provider if the program knows that.
# {base} is the address that the API's own SDK takes. A value under `env` or `home` that is not text is written as JSON.

codex:
  program: codex
  package: "@openai/codex"
  apis: { responses: responses }
  instructions: [AGENTS.md, AGENTS.override.md]
  nested: told
  skills: [.agents/skills, .codex/skills]
  own: [.codex]
  shell: { tool: exec_command, argument: cmd }
  args: [exec, --skip-git-repo-check, --dangerously-bypass-approvals-and-sandbox, "--model={model}"]
  home:
    .codex/config.toml: |
      model_provider = "promptgrid"
      web_search = "disabled"
      allow_login_shell = false
      check_for_update_on_startup = false
      analytics.enabled = false
      features.plugins = false
      projects."{root}".trust_level = "trusted"
      [model_providers.promptgrid]
      name = "promptgrid"
      base_url = "{origin}/v1"
      env_key = "GATEWAY_TOKEN"
      wire_api = "{api}"
      stream_idle_timeout_ms = 86400000
  env: { GATEWAY_TOKEN: "{token}" }

claude-code:
  program: claude
  package: "@anthropic-ai/claude-code"
  apis: { messages: messages }
  instructions: [CLAUDE.md, CLAUDE.local.md, .claude/CLAUDE.md, AGENTS.md]
  nested: loaded
  rules: [.claude/rules]
  own: [.claude, .mcp.json]
  reader: { tool: Read, argument: file_path }
  imports: true
  skills: [.claude/skills]
  shell: { tool: Bash, argument: command }
  args: [--print, "--model={model}", --dangerously-skip-permissions, "--disallowedTools=WebSearch,WebFetch"]
  env:
    ANTHROPIC_BASE_URL: "{origin}"
    ANTHROPIC_AUTH_TOKEN: "{token}"
    # It skips its permission checks as root only when it is told of a sandbox.
    IS_SANDBOX: "1"
    API_TIMEOUT_MS: "86400000"
    CLAUDE_STREAM_IDLE_TIMEOUT_MS: "86400000"
    CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK: "1"
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
    DISABLE_TELEMETRY: "1"
    DISABLE_AUTOUPDATER: "1"

opencode:
  program: opencode
  package: opencode-ai
  apis: { chat: "@ai-sdk/openai-compatible", responses: "@ai-sdk/openai", messages: "@ai-sdk/anthropic" }
  instructions: [AGENTS.md, CLAUDE.md, CONTEXT.md]
  nested: loaded
  skills: [.agents/skills, .opencode/skills, .opencode/skill, .claude/skills]
  own: [.opencode, opencode.json, opencode.jsonc]
  reader: { tool: read, argument: filePath }
  providers: { anthropic: messages, openai: responses, openrouter: chat, deepseek: chat }
  shell: { tool: bash, argument: command }
  # Its search tools would download this.
  needs: [rg]
  # Without a title it would pay for a request to write one.
  args: [run, --title=task, "--model={provider}/{model}"]
  env:
    OPENCODE_DISABLE_AUTOUPDATE: "1"
    OPENCODE_DISABLE_MODELS_FETCH: "1"
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
    OPENCODE_DISABLE_SHARE: "1"
    npm_config_offline: "true"
    OPENCODE_CONFIG_CONTENT:
      share: disabled
      snapshot: false
      permission: { webfetch: deny }
      provider:
        promptgrid:
          npm: "{api}"
          options: { baseURL: "{origin}/v1", apiKey: "{token}", timeout: false }
          models: { "{model}": { limit: { context: "{window}", output: 32000 } } }
  home:
    # The project's own permissions come after these, and so win.
    .config/opencode/opencode.json: { permission: { "*": allow } }
  known:
    env:
      OPENCODE_CONFIG_CONTENT:
        share: disabled
        snapshot: false
        permission: { webfetch: deny }
        provider:
          "{provider}":
            options: { baseURL: "{origin}/v1", apiKey: "{token}", timeout: false }
            models: { "{model}": {} }

pi:
  program: pi
  package: "@earendil-works/pi-coding-agent"
  apis: { chat: openai-completions, responses: openai-responses, messages: anthropic-messages }
  instructions: [AGENTS.md, AGENTS.override.md, CLAUDE.md, .pi/SYSTEM.md, .pi/APPEND_SYSTEM.md]
  skills: [.agents/skills, .pi/skills]
  own: [.pi]
  providers: { anthropic: messages, openai: responses, openrouter: chat, deepseek: chat }
  shell: { tool: bash, argument: command }
  args: [--print, --no-session, --provider, "{provider}", --model, "{model}"]
  env: { PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" }
  home:
    # Without a terminal it would skip the project's skills and settings.
    .pi/agent/settings.json: { defaultProjectTrust: always }
    .pi/agent/models.json:
      providers:
        promptgrid:
          { baseUrl: "{base}", api: "{api}", apiKey: "{token}", models: [{ id: "{model}", contextWindow: "{window}" }] }
  known:
    home:
      .pi/agent/models.json: { providers: { "{provider}": { baseUrl: "{base}", apiKey: "{token}" } } }
