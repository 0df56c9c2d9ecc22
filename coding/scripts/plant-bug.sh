# Makes $GIT_DIR a repository whose one commit has the bug, and lacks the hidden tests. Prints the patch that adds those.
# The bug is read from the standard input, and the hidden tests are the arguments.
set -eo pipefail
export HOME=/tmp GIT_WORK_TREE=$PWD
commit() { git -c user.name=agent -c user.email=agent@example.invalid commit-tree -m "Start" "$1"; }
BUG=$(cat) files=$(mktemp)
git --git-dir=.git ls-files -z >"$files"
git init -q
printf '[user]\n\tname = agent\n\temail = agent@example.invalid\n' >>"$GIT_DIR/config"
git config --unset core.worktree || :
git apply --whitespace=nowarn --numstat -z <<<"$BUG" | cut -z -f3 >>"$files"
git apply --whitespace=nowarn <<<"$BUG"
git update-index -z --add --remove --stdin <"$files"
whole=$(git write-tree)
[ $# = 0 ] || git --literal-pathspecs rm -qf --ignore-unmatch -- "$@"
start=$(git write-tree)
git diff --binary "$start" "$whole"
git update-ref HEAD "$(commit "$start")"
git repack -adq
git prune --expire=now
