package server

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gin-gonic/gin"

	"tarn/notebook/api"
	"tarn/notebook/refusal"
)

const (
	maxBodyBytes     = 16 << 20
	maxOpenBodyBytes = 8 << 10
	// bodyLimit is how long a JSON body may take, and how long an upload may be silent.
	bodyLimit = time.Minute
)

// bind reads a route's input. An unknown field is refused, so that a misspelt option is never ignored.
func bind(c *gin.Context, route api.Route, into any) error {
	if route.InQuery() {
		return bindQuery(c.Request.URL.Query(), reflect.ValueOf(into).Elem())
	}
	limit := int64(maxBodyBytes)
	if route.Need == api.Open {
		limit = maxOpenBodyBytes
	}
	tooLarge := refusal.TooLarge.Because("The request's body is over the limit of %s.", humanize.IBytes(uint64(limit)))
	if c.Request.ContentLength > limit {
		return tooLarge
	}
	// The deadline is lifted afterwards, since its passing would cancel a long request's context.
	connection := http.NewResponseController(c.Writer)
	_ = connection.SetReadDeadline(time.Now().Add(bodyLimit))
	defer func() { _ = connection.SetReadDeadline(time.Time{}) }()
	decoder := json.NewDecoder(http.MaxBytesReader(c.Writer, c.Request.Body, limit))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return refusal.Invalid.Because("The request's body is not valid: %s.", strings.TrimPrefix(err.Error(), "json: "))
	}
	if decoder.More() {
		return refusal.Invalid.Because("The request's body holds more than one JSON value.")
	}
	return nil
}

// streamedBody is a body of any length, which fails when its sender falls silent.
type streamedBody struct {
	io.Reader
	connection *http.ResponseController
}

func (b streamedBody) Read(p []byte) (int, error) {
	_ = b.connection.SetReadDeadline(time.Now().Add(bodyLimit))
	return b.Reader.Read(p)
}

func bindQuery(query url.Values, into reflect.Value) error {
	fields := api.Fields(into.Type())
	for name := range query {
		at := slices.IndexFunc(fields, func(field api.Field) bool { return field.Name == name })
		if at < 0 {
			return refusal.Invalid.Because("This route has no parameter named %q.", name)
		}
		if text := query.Get(name); text != "" && setField(into.FieldByIndex(fields[at].Index), text) != nil {
			return refusal.Invalid.Because("%q is not a valid value of %s.", text, name)
		}
	}
	return nil
}

func setField(field reflect.Value, text string) (err error) {
	switch target := field.Addr().Interface().(type) {
	case *string:
		*target = text
	case *bool:
		*target, err = strconv.ParseBool(text)
	case *int:
		*target, err = strconv.Atoi(text)
	case *int64:
		*target, err = strconv.ParseInt(text, 10, 64)
	case *time.Time:
		*target, err = time.Parse(time.RFC3339, text)
	default:
		err = errors.ErrUnsupported
	}
	return err
}
