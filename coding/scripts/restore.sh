# Puts each path on standard input back as it was at the start. $BASELINE is the read-only git folder.
export GIT_DIR=$BASELINE GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$BASELINE/start-index
while IFS= read -r -d '' path; do
  # Removing a path below a link would remove something else.
  parent=$path
  while [[ $parent == */* ]]; do
    parent=${parent%/*}
    [ ! -L "$parent" ] || continue 2
  done
  [ -d "$path" ] && [ ! -L "$path" ] || [[ $path == .git/* ]] || rm -f -- "$path"
  git checkout-index -q -f -- "$path" || :
done
