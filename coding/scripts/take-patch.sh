# Prints what changed in the working folder since the episode began; arguments go to `git diff`.
# It builds on $BASELINE, a read-only git folder, so nothing that the agent did to its own .git matters.
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch"/{objects,refs,info} && cp -p "$BASELINE/start-index" "$scratch/index" || exit
echo 'ref: refs/heads/main' >"$scratch/HEAD"
printf '%s\n' "$ATTRIBUTES" >"$scratch/info/attributes"
export HOME=$scratch GIT_CONFIG_NOSYSTEM=1 GIT_DIR=$scratch GIT_WORK_TREE=$PWD
export GIT_ALTERNATE_OBJECT_DIRECTORIES=$BASELINE/objects
read -r tree <"$BASELINE/start-tree"
# Status 1 means that some paths, such as unreadable files, were left out.
git -c "core.excludesFile=$BASELINE/info/exclude" add -A --ignore-errors || [ $? = 1 ] || exit
git diff --cached --binary --ignore-submodules "$@" "$tree"
