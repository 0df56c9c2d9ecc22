# The toolchains of the small repositories that `mine` is tested on.
command -v go >/dev/null || apt_install golang-go
command -v cargo >/dev/null || apt_install cargo
command -v cc >/dev/null || apt_install gcc libc6-dev
[ -x /usr/bin/mvn ] || apt_install maven
