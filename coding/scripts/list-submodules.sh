# Prints the commit, the URL and the path of each submodule.
[ -f .gitmodules ] || exit 0
git config -f .gitmodules --get-regexp '^submodule\..*\.path$' | while read -r key path; do
  set -- $(git ls-files --stage -- "$path" | cut -f1)
  mode=$1 commit=$2
  [ "$mode" != 160000 ] || echo "$commit $(git config -f .gitmodules "${key%.path}.url") $path"
done
