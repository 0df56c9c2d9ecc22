# Downloads a Go module's dependencies, and compiles them. The module's own code stays out of the cache.
go mod download
go list -e -deps -test -f '{{if not .Module}}{{.ImportPath}}{{else if not .Module.Main}}{{.ImportPath}}{{end}}' ./... testing |
  grep -vE '^C$| \[|\.test$' | xargs go build || :
