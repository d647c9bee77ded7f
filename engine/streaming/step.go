package streaming

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"tarn/engine/exec"
	"tarn/engine/tables"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// Batch is one batch of a flow.
type Batch struct {
	Store tables.Store
	Tx    *tables.Tx
	// Table is the flow's target, and Flow its name. Together they name the tables of the state.
	Table tables.Name
	Flow  string
	// State is what the last Step gave, or nothing when the flow starts from the beginning.
	State []byte
	// Prepare makes a part of the query ready to run, with the batch's rows in place of its streams.
	// Each part that Step evaluates passes through it once.
	Prepare func(plan.Relation) (plan.Relation, error)
}

// Output is what a batch gives.
type Output struct {
	// Rows is what is left of the query, with its columns, still to be prepared.
	Rows plan.Relation
	// State is to be committed with the transaction.
	State json.RawMessage
	// Late counts the rows that were dropped for being behind Watermark, which is the one that the batch began with.
	Late      int64
	Watermark value.Timestamp
}

// progress is the part of the state that the checkpoint holds. It is a stored format.
type progress struct {
	Operators []string `json:"operators"`
	// Marks has how far each watermark of the query has come, and Watermark how far the slowest has. All are in
	// microseconds, and none ever goes back.
	Marks     []int64 `json:"marks,omitempty"`
	Watermark int64   `json:"watermark"`
}

// noWatermark is the watermark before any row has come.
const noWatermark = math.MinInt64

func decodeProgress(stored []byte) (progress, error) {
	p := progress{Watermark: noWatermark}
	if len(stored) > 0 {
		if err := json.Unmarshal(stored, &p); err != nil {
			return p, fmt.Errorf("its stored state cannot be read: %w", err)
		}
	}
	return p, nil
}

// step runs one batch. Its first failure is kept in the builder, and turns what follows into no work.
type step struct {
	builder
	Batch
	ctx   context.Context
	shape *Shape
	// before is the watermark that decides which rows are late, and after the one that closes windows.
	before, after int64
	late          int64
	rewritten     map[plan.Relation]plan.Relation
}

// Step stages the changes to the state in the batch's transaction, and gives the rows to write.
func (s *Shape) Step(ctx context.Context, batch Batch) (Output, error) {
	state, err := decodeProgress(batch.State)
	if err != nil {
		return Output{}, err
	}
	run := &step{builder: builder{settings: s.settings}, Batch: batch, ctx: ctx, shape: s, before: state.Watermark, rewritten: map[plan.Relation]plan.Relation{}}
	run.advanceWatermark(&state)
	out := Output{Rows: run.rewrite(s.query), Watermark: value.Timestamp(run.before)}
	if run.err != nil {
		return Output{}, run.err
	}
	state.Operators, out.Late = s.signatures, run.late
	out.State, err = json.Marshal(state)
	return out, err
}

// advanceWatermark reads the batch's event times before any operator runs, so that a window is written by the batch
// that closes it. Spark takes one more batch, without rows, to the same end.
func (s *step) advanceWatermark(state *progress) {
	if len(state.Marks) != len(s.shape.watermarks) {
		state.Marks = slices.Repeat([]int64{noWatermark}, len(s.shape.watermarks))
	}
	for i, watermark := range s.shape.watermarks {
		rows := s.evaluate(s.rewrite(watermark.Input))
		s.rewritten[watermark] = rows
		if latest, ok := s.single(rows, s.call("max", s.instant(watermark.Column))).(value.Timestamp); ok {
			state.Marks[i] = max(state.Marks[i], floorToMillis(int64(latest))-watermark.Delay.Microseconds())
		}
	}
	if len(state.Marks) > 0 {
		state.Watermark = max(state.Watermark, slices.Min(state.Marks))
	}
	s.after = state.Watermark
}

func floorToMillis(micros int64) int64 { return micros - (micros%1000+1000)%1000 }

func (s *step) rewrite(r plan.Relation) plan.Relation {
	if s.shape.flows[r] == static || s.err != nil {
		return r
	}
	if s.rewritten[r] == nil {
		node := plan.MapInputs(r, s.rewrite)
		if at := slices.Index(s.shape.operators, r); at >= 0 && s.err == nil {
			node = s.runOperator(node, s.openState(at, r))
		}
		s.rewritten[r] = node
	}
	return s.rewritten[r]
}

func (s *step) runOperator(operator plan.Relation, kept *state) plan.Relation {
	if s.err != nil {
		return operator
	}
	if aggregate, ok := operator.(*plan.Aggregate); ok {
		return s.aggregate(aggregate, kept)
	}
	return s.deduplicate(asDistinct(operator), kept)
}

func (s *step) query(r plan.Relation) exec.Query { return exec.Query{Plan: r, Settings: s.settings} }

// stage evaluates a plan once. The scan's columns are the plan's by position, and then the rows' file and position.
func (s *step) stage(r plan.Relation) *plan.Scan {
	items := make([]plan.Assignment, len(r.Output()))
	for i, column := range r.Output() {
		items[i] = plan.Assign("c"+strconv.Itoa(i), column)
	}
	named := &plan.Project{Input: r, Items: items}
	var prepared plan.Relation
	if s.err == nil {
		prepared, s.err = s.Prepare(named)
	}
	if s.err == nil {
		var staged *tables.Staged
		if staged, s.err = s.Tx.Scratch(s.ctx, s.query(prepared)); s.err == nil {
			return staged.Scan()
		}
	}
	return plan.NewScan("", plan.Schema(named), nil, types.Field{Type: types.String}, types.Field{Type: types.Long})
}

// evaluate gives the same rows and columns as a plan, at no further cost however often they are read.
func (s *step) evaluate(r plan.Relation) plan.Relation { return under(s.stage(r), r.Output()) }

// single computes one aggregate over rows that have been evaluated.
func (s *step) single(rows plan.Relation, aggregate plan.Expr) value.Value {
	if s.err != nil {
		return nil
	}
	var result [][]value.Value
	if result, s.err = s.Store.Collect(s.ctx, s.query(&plan.Aggregate{Input: rows, Aggregates: []plan.Assignment{plan.Assign("value", aggregate)}})); s.err != nil {
		return nil
	}
	return result[0][0]
}

// dropLate leaves out, and counts, the rows whose event time the watermark had already passed.
func (s *step) dropLate(rows plan.Relation, eventTime plan.Expr) plan.Relation {
	if s.before == noWatermark {
		return rows
	}
	rows = s.evaluate(rows)
	late := s.passed(eventTime, s.before)
	count, _ := s.single(&plan.Filter{Input: rows, Condition: late}, s.call("count", one)).(int64)
	s.late += count
	return &plan.Filter{Input: rows, Condition: s.call("not", late)}
}
