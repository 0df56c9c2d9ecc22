# Records the working folder in $GIT_DIR as the state that patches are taken against.
# Files that a build left behind are ignored from now on, or a patch would create them a second time.
set -eo pipefail
git ls-files -z --others --exclude-standard --directory | while IFS= read -r -d '' path; do
  printf '/%s\n' "$path" | sed 's/[][*?\\ ]/\\&/g'
done >>"$GIT_DIR/info/exclude"
cp -p "$GIT_DIR/index" "$GIT_DIR/start-index"
export GIT_INDEX_FILE=$GIT_DIR/start-index
git add -u
git write-tree >"$GIT_DIR/start-tree"
