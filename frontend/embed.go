// Package frontend holds the browser application, built by Vite into dist/app
// and embedded in the binary. It compiles when nothing has been built.
package frontend

import (
	"embed"
	"io/fs"
)

// The committed dist/README keeps the pattern matching in a fresh clone.
//
//go:embed dist
var dist embed.FS

// Files returns the built application: index.html, favicon.svg and assets/,
// whose file names carry a hash of their content. When the front end was not
// built before the binary, there is no index.html.
func Files() fs.FS {
	app, err := fs.Sub(dist, "dist/app")
	if err != nil {
		panic(err) // Sub fails only on a malformed path, and this one is constant.
	}
	return app
}
