# Applies the patch on standard input in the ways that the official harness tries, in its order.
exec 2>&1
file=$(mktemp) || exit 99
trap 'rm -f "$file"' EXIT
cat >"$file" || exit 99
git apply --verbose "$file" && exit
for way in 'git apply --verbose --3way' 'git apply --verbose --reject' 'patch --batch --forward --fuzz=5 -p1 -i'; do
  git checkout -q -- .
  git clean -fdq
  $way "$file" && exit
done
git apply --check --reverse "$file" || exit 1
