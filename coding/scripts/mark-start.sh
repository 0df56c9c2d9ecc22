# Records the working folder in $GIT_DIR as the state that patches are taken against.
# Files that a build left behind are ignored from now on, or a patch would create them a second time.
set -e
# This also runs in the host's own sh, which may lack the option.
if (set -o pipefail) 2>/dev/null; then set -o pipefail; fi
git ls-files -z --others --exclude-standard --directory | tr '\0' '\n' |
  sed 's/[][*?\\ ]/\\&/g; s|^|/|' >>"$GIT_DIR/info/exclude"
cp -p "$GIT_DIR/index" "$GIT_DIR/start-index"
export GIT_INDEX_FILE=$GIT_DIR/start-index
git add -u
git write-tree >"$GIT_DIR/start-tree"
