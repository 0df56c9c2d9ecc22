#!/usr/bin/env bash
# Sets up the sandbox, promptgrid and the agent's program on an Ubuntu or Debian runner.
set -euo pipefail
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

if ! command -v bwrap >/dev/null || ! command -v rg >/dev/null; then
  as_root apt-get update -qq
  as_root apt-get install -y -qq --no-install-recommends bubblewrap ripgrep
fi
# Ubuntu keeps programs from making user namespaces, unless a profile allows it.
if [ "$(cat /proc/sys/kernel/apparmor_restrict_unprivileged_userns 2>/dev/null)" = 1 ]; then
  as_root apt-get install -y -qq apparmor-profiles
  as_root install -m 0644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  as_root apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
fi

(cd "$GITHUB_ACTION_PATH" && npm run -s setup)
if [ -n "$INSTALL" ]; then npm install --global --allow-scripts="${INSTALL%@[0-9]*}" "$INSTALL"; fi
