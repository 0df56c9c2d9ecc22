# Prints an archive of the paths given as arguments, and removes them. The agent's own git then sees no change there.
present=()
for path; do [ ! -e "$path" ] && [ ! -L "$path" ] || present+=("./$path"); done
if [ ${#present[@]} = 0 ]; then head -c 10240 /dev/zero; else tar -cf - "${present[@]}"; fi
rm -rf -- "$@"
if [ -d .git ]; then
  git --literal-pathspecs ls-files -z -- "$@" | git update-index -z --skip-worktree --stdin
  printf '/%s\n' "$@" | sed 's/[][*?\\ ]/\\&/g' >>.git/info/exclude
fi
