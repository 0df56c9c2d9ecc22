# Moves what an installation left in the checkout to $VIRTUAL_ENV/tree, and gives those paths.
# An environment serves earlier commits too, so it must hold none of the project's own code.
if [ -d "$VIRTUAL_ENV/target" ]; then
  cargo tree --workspace --depth 0 --prefix none | awk 'NF {print $1}' | xargs -n1 cargo clean -p
fi
for origin in "$VIRTUAL_ENV"/lib/python*/site-packages/*.dist-info/direct_url.json; do
  grep -qs "file://$CHECKOUT" "$origin" && ! grep -q '"editable": *true' "$origin" || continue
  name=$(basename "$(dirname "$origin")")
  "$UV" pip uninstall "${name%%-*}"
done
cd "$CHECKOUT"
{
  find . -name .git -prune -o -type d \( -name node_modules -o -name .venv \) -prune -printf '%P\0'
  git ls-files -z --others --directory -- vendor
  git ls-files -z --others -- '*version.py' ':!*node_modules*' ':!.venv'
} | while IFS= read -r -d '' path; do
  [ -z "$(git ls-files -- "$path")" ] || continue
  mkdir -p "$VIRTUAL_ENV/tree/$(dirname "$path")"
  mv "${path%/}" "$VIRTUAL_ENV/tree/${path%/}"
  echo "${path%/}" >&3
done
