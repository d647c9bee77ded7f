// Package spark is the executor that sends plans to a Spark cluster over Spark Connect. The cluster reads and writes
// the files itself, so it must see them under the paths that Tarn does. It needs no jar beyond Spark's own.
package spark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tarn/engine/exec"
	"tarn/engine/spark/connect"
	"tarn/sparksql/diag"
	"tarn/sparksql/functions/datetime"
	"tarn/sparksql/plan"
	"tarn/sparksql/sparkprint"
)

// Cluster implements exec.Executor.
type Cluster struct {
	host   string
	client *connect.Client

	mu       sync.Mutex
	sessions map[dialect]*connect.Session
}

// dialect is the settings that change what a query means. Each has a session of its own.
type dialect struct {
	legacy       bool
	zone, parser string
}

// Open makes an executor for sc://HOST:PORT, which the caller closes. It connects at the first query.
func Open(remote string) (*Cluster, error) {
	address, err := connect.ParseAddress(remote)
	if err != nil {
		return nil, err
	}
	client, err := connect.Dial(address)
	if err != nil {
		return nil, err
	}
	return &Cluster{host: address.Host, client: client, sessions: map[dialect]*connect.Session{}}, nil
}

// Close ends the cluster's sessions.
func (c *Cluster) Close(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, session := range c.sessions {
		session.Release(ctx)
	}
	return c.client.Close()
}

// Check implements exec.Checker.
func (*Cluster) Check(query exec.Query) error { return sparkprint.Check(query.Plan, query.Settings) }

func (c *Cluster) session(settings plan.Settings) *connect.Session {
	key := dialect{legacy: settings.Legacy, zone: settings.Location().String(), parser: cmp.Or(settings.Conf[datetime.ParserPolicy], "CORRECTED")}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[key] == nil {
		c.sessions[key] = c.client.Session(map[string]string{
			"spark.sql.ansi.enabled":                     strconv.FormatBool(!key.legacy),
			"spark.sql.session.timeZone":                 key.zone,
			datetime.ParserPolicy:                        key.parser,
			"spark.sql.parquet.outputTimestampType":      "TIMESTAMP_MICROS",
			"spark.sql.parquet.fieldId.read.enabled":     "true",
			"spark.sql.parquet.fieldId.write.enabled":    "true",
			"spark.sql.parquet.writeLegacyFormat":        "false",
			"spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
			// The rest are Spark's defaults, which a cluster's own settings must not change.
			"spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
			"spark.sql.files.ignoreMissingFiles":          "false",
			"spark.sql.files.ignoreCorruptFiles":          "false",
			"spark.sql.parser.escapedStringLiterals":      "false",
			"spark.sql.variable.substitute":               "false",
			"spark.sql.caseSensitive":                     "false",
		})
	}
	return c.sessions[key]
}

// prepare prints a query, whose columns are c0, c1 and so on. Its files stay in place until release is called.
func prepare(ctx context.Context, query exec.Query) (_ connect.Relation, release func(), _ error) {
	l := &leaves{ctx: ctx, tables: map[string]connect.Relation{}}
	sql, err := sparkprint.Print(query.Plan, sparkprint.Options{Settings: query.Settings, Scan: l.scanSQL})
	if err != nil {
		l.release()
		return connect.Relation{}, nil, err
	}
	return connect.SQL(sql, l.tables), l.release, nil
}

var (
	raised = regexp.MustCompile(`^\[([A-Z][A-Z0-9_.]*)\] ?([^\n]*)`)
	// passing are the conditions that are the cluster's or the storage's, so that another attempt may succeed.
	passing = regexp.MustCompile(`^(?:FAILED_READ_FILE|TASK_WRITE_FAILED|INTERNAL_ERROR|INVALID_HANDLE|OPERATION_CANCELED|UNABLE_TO_ACQUIRE_MEMORY)`)
)

// translate gives a *diag.Error for a failure that is the query's or the data's.
func (c *Cluster) translate(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure, isRemote := status.FromError(err)
	if err == nil || !isRemote {
		return err
	}
	if failure.Code() == codes.Unavailable {
		return fmt.Errorf("the Spark cluster at %s cannot be reached: %s", c.host, failure.Message())
	}
	text := strings.TrimSpace(failure.Message())
	groups := raised.FindStringSubmatch(text)
	if groups == nil || passing.MatchString(groups[1]) {
		message, _, _ := strings.Cut(text, "\n")
		return errors.New("the Spark cluster at " + c.host + " failed: " + message)
	}
	// The place that Spark gives is in the printed SQL, which the user did not write.
	message, _, _ := strings.Cut(groups[2], " SQLSTATE: ")
	mistake := &diag.Error{Condition: groups[1], Message: message}
	if groups[1] == "PATH_NOT_FOUND" {
		mistake.Hint = "Every machine of the cluster must see Tarn's home and the input files under the same paths."
	}
	return mistake
}
