package streaming

import (
	"fmt"
	"strings"

	"tarn/engine/tables"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

// state is one operator's hidden table.
type state struct {
	step    *step
	columns types.Schema
	writer  *tables.Writer
	// stored is nil when the flow starts from the beginning.
	stored *tables.Table
}

// keptBy gives the columns of an operator's state.
func (s *Shape) keptBy(operator plan.Relation) (types.Schema, error) {
	b := &builder{settings: s.settings}
	var kept plan.Relation
	if aggregate, ok := operator.(*plan.Aggregate); ok {
		kept = splitAggregate(b, aggregate).contribution(aggregate.Input)
	} else {
		distinct := asDistinct(operator)
		kept = s.remembered(distinct, distinct.Input)
	}
	return tables.Nullable(plan.Schema(kept)), b.err
}

func (s *step) openState(position int, operator plan.Relation) *state {
	kept := &state{step: s}
	name := s.Table.Hidden(fmt.Sprintf("state_%s_%d", digest([]string{strings.ToLower(s.Flow)}), position))
	if kept.columns, s.err = s.shape.keptBy(operator); s.err != nil {
		return kept
	}
	table, err := s.Store.Find(s.ctx, name)
	definition := tables.Definition{Columns: kept.columns}
	switch {
	case err != nil:
		s.err = err
	case table == nil && len(s.State) > 0:
		s.err = fmt.Errorf("the state of the flow %s is missing; run a full refresh of its table", s.Flow)
	case table == nil:
		kept.writer, s.err = s.Tx.Create(name, definition)
	case len(s.State) == 0:
		kept.writer = s.Tx.Edit(table)
		s.err = kept.writer.Replace(definition)
	default:
		kept.writer, kept.stored = s.Tx.Edit(table), table
	}
	return kept
}

// rows gives the state as the batch found it.
func (k *state) rows() plan.Relation {
	if k.stored == nil {
		return &plan.Values{Columns: plan.NewScan("", k.columns, nil).Columns}
	}
	scan := k.stored.Scan()
	return &plan.Project{Input: scan, Items: plan.Keep(scan.Columns[:len(k.columns)]...)}
}

// add takes rows whose columns are the state's by position.
func (k *state) add(rows plan.Relation) {
	if s := k.step; s.err == nil {
		_, s.err = k.writer.Write(s.ctx, s.query(under(rows, plan.NewScan("", k.columns, nil).Columns)))
	}
}

func (k *state) replace(rows plan.Relation) {
	if k.stored != nil {
		k.writer.Truncate()
	}
	k.add(rows)
}
