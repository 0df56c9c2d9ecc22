name: promptgrid
description: Check whether a change to prompts or agent instructions made them worse, or audit an AGENTS.md.
inputs:
  command:
    description: compare, which sets the pull request against its base and fails if it is worse; or audit.
    default: compare
  args:
    description: Further flags, such as --model and --max-cost.
    default: ""
  base:
    description: The commit that compare sets the checkout against. The default is the pull request's base.
    default: ${{ github.event.pull_request.base.sha }}
  install:
    description: A coding agent's npm package, to install first, such as @anthropic-ai/claude-code or @openai/codex.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/action/set-up.sh"'
      env:
        INSTALL: ${{ inputs.install }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/action/run.sh"'
      env:
        COMMAND: ${{ inputs.command }}
        ARGS: ${{ inputs.args }}
        BASE: ${{ inputs.base }}
