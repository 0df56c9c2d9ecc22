# Finds the inputs of new-git.sh in an image. Its HEAD is the base commit, or one commit of the image's own edits above it.
export HOME=/tmp SOURCE=$PWD/.git GIT_WORK_TREE=$PWD TIP TAG
TIP=$(git --git-dir="$SOURCE" rev-parse HEAD) || exit
BASE=${BASE:-$TIP}
if [ "$TIP" != "$BASE" ] && [ "$(git --git-dir="$SOURCE" rev-parse -q --verify 'HEAD^')" != "$BASE" ]; then
  echo "Its /testbed is at $TIP, and the row's base commit is $BASE." >&2
  exit 1
fi
TAG=$(git --git-dir="$SOURCE" describe --tags --abbrev=0 "$BASE" 2>/dev/null)
# Submodules are other projects, and git fails without their folders.
mkdir -p "$GIT_DIR"
[ ! -d "$SOURCE/modules" ] || cp -R "$SOURCE/modules" "$GIT_DIR"
