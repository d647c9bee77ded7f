package python

import (
	"encoding/json"
	"fmt"
	"sync/atomic"

	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// lastFunction numbers UDFs across interpreters, since each starts its own numbers at 1.
var lastFunction atomic.Int64

// bind makes a decoded function callable.
func (p *process) bind(function *syntax.HostFunction) {
	number, result := function.ID, function.Result
	id, _ := p.functions.LoadOrStore(number, lastFunction.Add(1))
	function.ID = id.(int64)
	function.Batch = func(argTypes []types.Type, rows [][]value.Value) ([]value.Value, error) {
		kinds, encoded := make([]any, len(argTypes)), make([]any, len(rows))
		for i, t := range argTypes {
			kinds[i] = typeJSON(t)
		}
		for i, row := range rows {
			encoded[i] = toJSON(row)
		}
		var raw json.RawMessage
		args := map[string]any{"function": number, "types": kinds, "rows": encoded}
		if err := p.call(p.batchContext(), "batch", args, nil, 0, &raw); err != nil {
			return nil, err
		}
		var results []any
		if err := unmarshalExact(raw, &results); err != nil || len(results) != len(rows) {
			return nil, fmt.Errorf("the UDF %s gave %d results for %d rows", function.Name, len(results), len(rows))
		}
		return listFromJSON(results, types.Array(result))
	}
}
