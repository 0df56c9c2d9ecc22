# Puts the official release of Go $VERSION in $PREFIX/go. $GO fetches it from the module proxy, and checks its sum.
root=$(GOPATH=$PREFIX/path GOFLAGS=-modcacherw GOTOOLCHAIN=go$VERSION "$GO" env GOROOT)
chmod -R u+w "$PREFIX/path"
case $root in "$PREFIX"/*) mv "$root" "$PREFIX/go" ;; *) cp -RL "$root" "$PREFIX/go" ;; esac
rm -rf "$PREFIX/path"
