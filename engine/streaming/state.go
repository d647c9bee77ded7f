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
func (s *Shape) keptBy(operator plan.Relation) types.Schema {
	var kept plan.Relation
	if aggregate, ok := operator.(*plan.Aggregate); ok {
		kept = groupsOf(s.settings, aggregate).Over(aggregate.Input)
	} else {
		distinct := asDistinct(operator)
		kept = s.remembered(distinct, distinct.Input)
	}
	return tables.Nullable(plan.Schema(kept))
}

func (s *step) openState(position int, operator plan.Relation) *state {
	kept := &state{step: s, columns: s.shape.keptBy(operator)}
	name := s.Table.Hidden(fmt.Sprintf("state_%s_%d", digest([]string{strings.ToLower(s.Flow)}), position))
	table, err := s.Store.Find(s.ctx, name)
	definition := tables.Definition{Columns: kept.columns}
	switch {
	case err != nil:
		s.Err = err
	case table == nil && len(s.State) > 0:
		s.Err = fmt.Errorf("the state of the flow %s is missing; run a full refresh of its table", s.Flow)
	case table == nil:
		kept.writer, s.Err = s.Tx.Create(name, definition)
	case len(s.State) == 0:
		kept.writer = s.Tx.Edit(table)
		s.Err = kept.writer.Replace(definition)
	default:
		kept.writer, kept.stored = s.Tx.Edit(table), table
	}
	return kept
}

// rows gives the state as the batch found it.
func (k *state) rows() plan.Relation {
	if k.stored == nil {
		return plan.Empty(k.columns)
	}
	scan := k.stored.Scan()
	return &plan.Project{Input: scan, Items: plan.Keep(scan.Columns[:len(k.columns)]...)}
}

// add takes rows whose columns are the state's by position.
func (k *state) add(rows plan.Relation) {
	if s := k.step; s.Err == nil {
		_, s.Err = k.writer.Write(s.ctx, s.query(under(rows, plan.Empty(k.columns).Output())))
	}
}

func (k *state) replace(rows plan.Relation) {
	if k.stored != nil {
		k.writer.Truncate()
	}
	k.add(rows)
}
