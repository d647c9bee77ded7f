package server

import (
	"bytes"
	"crypto/rand"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"tarn/notebook/refusal"
)

// elsewhere answers what is not a route: the front end's files, and its page for any path that the page may know.
func (s *Server) elsewhere(c *gin.Context) {
	name := strings.TrimPrefix(path.Clean(c.Request.URL.Path), "/")
	missing := refusal.NotFound.Because("There is no such route. /api/openapi.json lists them.")
	if name == "api" || strings.HasPrefix(c.Request.URL.Path, "/api/") {
		if _, err := s.identify(c); err != nil {
			missing = err
		}
		s.refuse(c, missing)
		return
	}
	data, err := fs.ReadFile(s.config.Frontend, name)
	hashed := strings.HasPrefix(name, "assets/")
	if err != nil && hashed || c.Request.Method != http.MethodGet && c.Request.Method != http.MethodHead {
		s.refuse(c, missing)
		return
	}
	if err != nil {
		name = "index.html"
		data, err = fs.ReadFile(s.config.Frontend, name)
	}
	if err != nil {
		c.String(http.StatusServiceUnavailable, "This binary was built without its front end. Build it with `make build`.\n")
		return
	}
	if name == "index.html" {
		// The editor makes one style element, and marks it with the nonce that it finds in the page.
		nonce := rand.Text()
		c.Header("Content-Security-Policy", contentPolicy+" 'nonce-"+nonce+"'")
		data = bytes.Replace(data, []byte("__STYLE_NONCE__"), []byte(nonce), 1)
	}
	if hashed {
		c.Header("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeContent(c.Writer, c.Request, name, time.Time{}, bytes.NewReader(data))
}

func (s *Server) health(c *gin.Context) {
	if err := s.db.Querier.Exec("SELECT 1 FROM accounts LIMIT 1"); err != nil {
		s.refuse(c, err)
		return
	}
	c.String(http.StatusOK, "ok\n")
}
