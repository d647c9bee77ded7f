// Package quality reads the expectation history as time series, finds the results that are far from a rule's own
// past, and tries new rules on a table's past.
package quality

import (
	"context"
	"database/sql"
	"strings"
	"sync"

	"tarn/engine/report"
	"tarn/lakehouse/sqlitedb"
	"tarn/sparksql/syntax"
)

// History is an environment's rule results, held in memory. A year of hourly updates is too many rows to read for each
// question, and results are only ever added, so each question reads just the new ones.
type History struct {
	db          *sql.DB
	environment string

	mutex sync.Mutex
	// through is the id of the last flow result that has been read.
	through int64
	rules   map[ruleKey]*ruleHistory
	// ordered holds the rules in the order in which they were first seen, which within a dataset is the written one.
	ordered []*ruleHistory
}

// NewHistory reads nothing yet. The database is lake.db.
func NewHistory(db *sql.DB, environment string) *History {
	return &History{db: db, environment: environment, rules: map[ruleKey]*ruleHistory{}}
}

type ruleKey struct{ pipeline, table, rule string }

type ruleHistory struct {
	// Points is left empty.
	report.QualitySeries
	results []result
	// Flows into one table can differ greatly, so each is judged against its own past.
	flows map[string]*flowPast
}

type flowPast struct {
	query string
	baseline
}

// commit is a flow's result, which its rules share. Began is when its update did, and prefix the pipeline's
// catalog and schema.
type commit struct {
	id, began, at, written                      int64
	pipeline, update, prefix, table, flow, hash string
	fullRefresh                                 bool
}

type result struct {
	*commit
	passed, failed            int64
	ruleChanged, queryChanged bool
	anomaly                   string
}

// catchUp reads the results that were recorded since it last ran. The caller holds the mutex.
func (h *History) catchUp(ctx context.Context) error {
	commits, err := h.newCommits(ctx)
	if err != nil || len(commits) == 0 {
		return err
	}
	last := commits[len(commits)-1].id
	// Once rules are being added, stopping half way would leave some counted twice by the next attempt.
	rows, err := h.db.QueryContext(context.WithoutCancel(ctx), `SELECT result_id, name, condition, action, passed, failed
		FROM rule_results WHERE result_id > ? AND result_id <= ? ORDER BY result_id, position`, h.through, last)
	if err != nil {
		return err
	}
	defer rows.Close()
	var id int64
	var counted report.RuleResult
	for rows.Next() && err == nil {
		err = rows.Scan(&id, &counted.Name, &counted.Condition, (*string)(&counted.Action), &counted.Passed, &counted.Failed)
		for commits[0].id < id {
			commits = commits[1:]
		}
		if err == nil && commits[0].id == id {
			h.add(&commits[0], counted)
		}
	}
	if err == nil {
		err = rows.Err()
	}
	h.through = last
	if err != nil {
		h.through, h.rules, h.ordered = 0, map[ruleKey]*ruleHistory{}, nil
	}
	return err
}

func (h *History) newCommits(ctx context.Context) ([]commit, error) {
	return sqlitedb.Select(ctx, h.db, func(c *commit) []any {
		return []any{&c.id, &c.began, &c.at, &c.written, &c.pipeline, &c.update, &c.table, &c.flow, &c.hash, &c.fullRefresh, &c.prefix}
	}, `SELECT f.id, u.started_at, f.at, f.rows_written, f.pipeline, f.update_id, f.dataset, f.flow_name, f.query_hash,
			f.full_refresh, u.catalog_name || '.' || u.schema_name || '.'
		FROM flow_results f CROSS JOIN updates u ON u.id = f.update_id
		WHERE f.id > ? AND +f.environment = ? ORDER BY f.id`, h.through, h.environment)
}

// dataset is the table's name without its pipeline's own catalog and schema.
func (c *commit) dataset() string {
	if len(c.table) > len(c.prefix) && strings.EqualFold(c.table[:len(c.prefix)], c.prefix) {
		return c.table[len(c.prefix):]
	}
	return c.table
}

func (h *History) add(c *commit, counted report.RuleResult) {
	key := ruleKey{c.pipeline, c.table, counted.Name}
	rule := h.rules[key]
	if rule == nil {
		rule = &ruleHistory{flows: map[string]*flowPast{}}
		rule.QualitySeries = report.QualitySeries{Pipeline: c.pipeline, Dataset: c.dataset(), Table: writable(c.table), Rule: counted.Rule}
		h.rules[key], h.ordered = rule, append(h.ordered, rule)
	}
	added := result{commit: c, passed: counted.Passed, failed: counted.Failed, ruleChanged: rule.Rule != counted.Rule}
	if rule.Rule.Condition != counted.Condition {
		// Another condition is another measure, with no past.
		for _, past := range rule.flows {
			past.baseline = baseline{}
		}
	}
	rule.Rule = counted.Rule
	past := rule.flows[c.flow]
	if past == nil {
		past = &flowPast{query: c.hash}
		rule.flows[c.flow] = past
	}
	added.queryChanged, past.query = past.query != c.hash, c.hash
	rule.Learning = len(past.rates.sorted) < minHistory
	if !c.fullRefresh {
		added.anomaly = past.judge(counted.Failed, counted.Passed+counted.Failed)
	}
	rule.results = append(rule.results, added)
}

// writable spells a full name as a query would.
func writable(table string) string {
	parts := strings.SplitN(table, ".", 3)
	for i, part := range parts {
		parts[i] = syntax.QuoteIfNeeded(part)
	}
	return strings.Join(parts, ".")
}
