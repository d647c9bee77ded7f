package server

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"tarn/notebook/api"
)

const userKey = "user"

// observe logs and counts a request, and turns a panic into a failure or, once the answer has begun, a broken connection.
// The query is not logged: it may hold a link's token.
func (s *Server) observe(c *gin.Context) {
	began := time.Now()
	defer func() {
		if cause := recover(); cause != nil {
			if c.Writer.Written() {
				defer panic(cause)
			} else {
				s.refuse(c, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
		}
		status, took := c.Writer.Status(), time.Since(began)
		s.metrics.request(c.Request.Method, c.FullPath(), status, took)
		level := slog.LevelDebug
		if strings.HasPrefix(c.Request.URL.Path, api.Prefix) || status >= http.StatusBadRequest {
			level = slog.LevelInfo
		}
		s.config.Log.Log(c.Request.Context(), level, "request", "method", c.Request.Method, "path", c.Request.URL.Path, "status", status,
			"seconds", took.Seconds(), "user", c.GetString(userKey), "address", c.ClientIP())
	}()
	c.Next()
}

// The audit log records changes, data that leaves as a file, sign-ins and refusals.
var (
	auditedReads    = []string{"exportNotebook", "downloadResult", "downloadFile"}
	unauditedWrites = []string{"dryRun", "readAlerts"}
)

func (s *Server) audit(r *request, route api.Route, status int) {
	notable := slices.Contains(auditedReads, route.Name) || route.Method() != http.MethodGet && !slices.Contains(unauditedWrites, route.Name)
	anonymous := r.caller.Name == "" && route.Need != api.Open
	if anonymous || status == http.StatusTooManyRequests || !notable && status != http.StatusForbidden {
		return
	}
	entry := api.AuditEntry{
		User: r.caller.Name, Action: route.Name, Object: strings.TrimPrefix(r.Request.URL.Path, api.Prefix),
		Status: status, Address: r.ClientIP(),
	}
	// Only inputs that can hold no password, secret or address of a webhook are recorded.
	switch r.input.(type) {
	case api.Invitation, api.AccountChange, api.Members, api.Grant, api.Shares, api.FilePath, api.Upload, api.NewToken, api.Pause, api.Query:
		detail, _ := json.Marshal(r.input)
		entry.Detail = string(detail)
	}
	if err := s.access.Record(entry); err != nil {
		s.config.Log.Error("writing the audit log failed", "action", entry.Action, "user", entry.User, "error", err)
	}
}
