#!/usr/bin/env bash
set -euo pipefail

# xargs reads quotes, and runs nothing that is in them.
words=$(mktemp)
xargs -r printf '%s\0' <<<"$ARGS" >"$words"
mapfile -d '' flags <"$words"

case "$COMMAND" in
  audit) command=(audit) ;;
  compare)
    [ -n "$BASE" ] || { echo "Outside a pull request, give the input base." >&2; exit 2; }
    # A checkout holds one commit by default.
    git cat-file -e "$BASE^{tree}" 2>/dev/null || { git fetch -q --depth=1 origin "$BASE" && BASE=$(git rev-parse FETCH_HEAD); }
    command=(compare "git:$BASE" . --fail-on worse)
    ;;
  *) echo "The input command is compare or audit." >&2; exit 2 ;;
esac
exec node "$GITHUB_ACTION_PATH/dist/promptgrid.js" "${command[@]}" "${flags[@]}" --markdown "$GITHUB_STEP_SUMMARY"
