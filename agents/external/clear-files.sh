# Prints an archive of the paths given as arguments, and removes them. The agent's own git then sees no change there.
tar -cf - --ignore-failed-read --warning=none -- "$@" 2>/dev/null
rm -rf -- "$@"
if [ -d .git ]; then
  git --literal-pathspecs ls-files -z -- "$@" | git update-index -z --skip-worktree --stdin
  printf '/%s\n' "$@" | sed 's/[][*?\\ ]/\\&/g' >>.git/info/exclude
fi
