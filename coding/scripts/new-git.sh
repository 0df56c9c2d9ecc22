# Makes $GIT_DIR a repository that holds $TIP, its ancestors back to $BASE, and nothing else from $SOURCE.
# $TAG names the base, for builds that read their version from git.
set -e
# This also runs in the host's own sh, which may lack the option.
if (set -o pipefail) 2>/dev/null; then set -o pipefail; fi
for folder in objects/pack refs/heads refs/tags info; do mkdir -p "$GIT_DIR/$folder"; done
cd "$GIT_DIR"
printf '[core]\n\trepositoryformatversion = 0\n\tbare = false\n[gc]\n\tauto = 0\n' >config
printf '[user]\n\tname = agent\n\temail = agent@example.invalid\n' >>config
printf '__pycache__/\n*.pyc\n' >info/exclude
echo 'ref: refs/heads/main' >HEAD
cd - >/dev/null
from_source() { git --git-dir="$SOURCE" "$@"; }
{ echo "$BASE"; [ "$TIP" = "$BASE" ] || from_source rev-list "$BASE..$TIP"; } |
  from_source rev-list --objects --no-walk --stdin |
  from_source -c pack.compression=1 pack-objects -q --window=0 --stdout |
  git index-pack --stdin >/dev/null
echo "$BASE" >"$GIT_DIR/shallow"
echo "$TIP" >"$GIT_DIR/refs/heads/main"
[ -z "$TAG" ] || git update-ref "refs/tags/$TAG" "$BASE" || :
