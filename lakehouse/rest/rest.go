// Package rest serves the read side of the Iceberg REST catalog, so that other engines can attach to a lake.
// A client's "warehouse" is the name of a catalog. Clients read the files themselves, with their own access to the
// disk or the object store.
package rest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"tarn/lakehouse"
)

// Catalog answers requests whose paths start at /v1. Whoever mounts it has authenticated the caller.
type Catalog struct {
	Lake *lakehouse.Lake
	// MayRead says whether the caller may read a table, or a whole schema when the name has no table.
	MayRead func(name lakehouse.Name) bool
}

// refusal is the specification's ErrorModel.
type refusal struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	Code    int    `json:"code"`
}

func (r *refusal) Error() string { return r.Message }

type reply = map[string]any

const (
	namespacePath = "/v1/{prefix}/namespaces/{namespace}"
	tablePath     = namespacePath + "/tables/{table}"
)

func (c Catalog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	routes := http.NewServeMux()
	for pattern, answer := range map[string]func(*http.Request) (reply, error){
		"GET /v1/config":                   c.config,
		"GET /v1/{prefix}/namespaces":      c.listNamespaces,
		"GET " + namespacePath:             c.loadNamespace,
		"GET " + namespacePath + "/tables": c.listTables,
		"GET " + tablePath:                 c.loadTable,
		"/":                                unsupported,
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, err := answer(r)
			send(w, r, body, err)
		})
	}
	routes.ServeHTTP(w, r)
}

func send(w http.ResponseWriter, r *http.Request, body reply, err error) {
	status := http.StatusOK
	if r.Method == http.MethodHead {
		status = http.StatusNoContent
	}
	if err != nil {
		refused, ok := errors.AsType[*refusal](err)
		if !ok {
			refused = &refusal{err.Error(), "InternalServerError", http.StatusInternalServerError}
		}
		status, body = refused.Code, reply{"error": refused}
	}
	write(w, status, body)
}

// Refuse answers in the specification's form for a caller who was not admitted.
func Refuse(w http.ResponseWriter, status int, message string) {
	kind := cmp.Or(map[int]string{http.StatusUnauthorized: "NotAuthorizedException"}[status], "InternalServerError")
	write(w, status, reply{"error": refusal{message, kind, status}})
}

func write(w http.ResponseWriter, status int, body reply) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func unsupported(r *http.Request) (reply, error) {
	message := fmt.Sprintf("Tarn's Iceberg catalog is read-only, and does not offer %s %s", r.Method, r.URL.Path)
	return nil, &refusal{message, "UnsupportedOperationException", http.StatusNotAcceptable}
}

func nameIn(r *http.Request) lakehouse.Name {
	return lakehouse.Name{Catalog: r.PathValue("prefix"), Schema: r.PathValue("namespace"), Table: r.PathValue("table")}.Folded()
}

func (c Catalog) config(r *http.Request) (reply, error) {
	catalog := cmp.Or(r.URL.Query().Get("warehouse"), lakehouse.DefaultCatalog)
	return reply{
		"defaults":  reply{},
		"overrides": reply{"prefix": url.PathEscape(catalog)},
		"endpoints": []string{
			"GET /v1/{prefix}/namespaces", "GET " + namespacePath, "HEAD " + namespacePath,
			"GET " + namespacePath + "/tables", "GET " + tablePath, "HEAD " + tablePath,
		},
	}, nil
}

// readable lists the tables within a name that the caller may read, and the schemas in which they may read anything.
func (c Catalog) readable(r *http.Request, within lakehouse.Name) (tables []lakehouse.Name, schemas []string, err error) {
	entries, err := c.Lake.Tables(r.Context(), within)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		if entry.Name.Part == "" && c.MayRead(entry.Name) {
			tables, schemas = append(tables, entry.Name), append(schemas, entry.Name.Schema)
		}
	}
	objects, err := c.Lake.Objects(r.Context(), lakehouse.Schema, within)
	for _, object := range objects {
		if c.MayRead(object.Name) {
			schemas = append(schemas, object.Name.Schema)
		}
	}
	if err == nil && within.Schema != "" && len(schemas) == 0 {
		err = &refusal{fmt.Sprintf("The schema %s cannot be found", within), "NoSuchNamespaceException", http.StatusNotFound}
	}
	slices.Sort(schemas)
	return tables, slices.Compact(schemas), err
}

func (c Catalog) listNamespaces(r *http.Request) (reply, error) {
	parent := nameIn(r)
	parent.Schema = r.URL.Query().Get("parent")
	_, schemas, err := c.readable(r, parent)
	namespaces := [][]string{}
	// Schemas do not nest, so none has children.
	if parent.Schema == "" {
		for _, schema := range schemas {
			namespaces = append(namespaces, []string{schema})
		}
	}
	return reply{"namespaces": namespaces}, err
}

func (c Catalog) loadNamespace(r *http.Request) (reply, error) {
	_, _, err := c.readable(r, nameIn(r))
	return reply{"namespace": []string{nameIn(r).Schema}, "properties": reply{}}, err
}

func (c Catalog) listTables(r *http.Request) (reply, error) {
	tables, _, err := c.readable(r, nameIn(r))
	identifiers := []reply{}
	for _, table := range tables {
		identifiers = append(identifiers, reply{"namespace": []string{table.Schema}, "name": table.Table})
	}
	return reply{"identifiers": identifiers}, err
}

func (c Catalog) loadTable(r *http.Request) (reply, error) {
	name := nameIn(r)
	if !c.MayRead(name) {
		return nil, &refusal{fmt.Sprintf("You may not read the table %s", name), "ForbiddenException", http.StatusForbidden}
	}
	table, err := c.Lake.Load(r.Context(), name)
	if errors.Is(err, lakehouse.ErrNotFound) {
		return nil, &refusal{fmt.Sprintf("The table %s cannot be found", name), "NoSuchTableException", http.StatusNotFound}
	}
	if err != nil {
		return nil, err
	}
	metadata, err := table.MetadataJSON(r.Context())
	return reply{"metadata-location": table.MetadataLocation, "metadata": json.RawMessage(metadata), "config": reply{}}, err
}
