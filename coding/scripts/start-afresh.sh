# Makes the working folder the only commit of its repository, and drops every object of the one before.
set -e
git add -u
git commit-tree -m Start "$(git write-tree)" >.git/start
mv .git/start .git/refs/heads/main
rm -f .git/shallow
git repack -adq
git prune
