# Prints the commit, the URL and the path of each submodule.
[ -f .gitmodules ] || exit 0
git config -f .gitmodules --get-regexp '^submodule\..*\.path$' | while read -r key path; do
  read -r mode commit _ < <(git ls-files --stage -- "$path")
  [ "$mode" != 160000 ] || echo "$commit $(git config -f .gitmodules "${key%.path}.url") $path"
done
