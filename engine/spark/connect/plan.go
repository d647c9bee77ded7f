package connect

import "github.com/google/uuid"

// Relation is a part of a plan that gives rows.
type Relation struct{ body message }

// relation starts with RelationCommon, which Spark expects to find.
func relation() message { return message{}.with(1, nil) }

// Read reads files. The schema is DDL or Spark's JSON.
func Read(format, schema string, options map[string]string, paths []string) Relation {
	source := message{}.text(1, format).text(2, schema).pairs(3, options).text(4, paths...)
	return Relation{relation().with(2, message{}.with(2, source))}
}

// Item is a column of a projection.
type Item struct {
	SQL, Name string
	// Metadata is the JSON object that the column carries, or empty.
	Metadata string
}

func expression(sql string) message { return message{}.with(4, message{}.text(1, sql)) }

// Project computes columns.
func (r Relation) Project(items ...Item) Relation {
	project := message{}.with(1, r.body)
	for _, item := range items {
		alias := message{}.with(1, expression(item.SQL)).text(2, item.Name)
		if item.Metadata != "" {
			alias = alias.text(3, item.Metadata)
		}
		project = project.with(3, message{}.with(6, alias))
	}
	return Relation{relation().with(3, project)}
}

// Counting counts the rows as they pass, for Execution.Counted.
func (r Relation) Counting() Relation {
	return Relation{relation().with(29, message{}.with(1, r.body).text(2, uuid.NewString()).with(3, expression("count(1)")))}
}

// SQL is a query that may read the given relations by their names.
func SQL(query string, tables map[string]Relation) Relation {
	sql := relation().with(10, message{}.text(1, query))
	if len(tables) == 0 {
		return Relation{sql}
	}
	with := message{}.with(1, sql)
	for name, table := range tables {
		with = with.with(2, relation().with(16, message{}.with(1, table.body).text(2, name)))
	}
	return Relation{relation().with(41, with)}
}

// Plan is something to execute.
type Plan struct{ body message }

// Rows is the plan that sends a relation's rows back.
func (r Relation) Rows() Plan { return Plan{message{}.with(1, r.body)} }

// WriteParquet is the plan that stores a relation in a folder that does not exist yet, with a subfolder for each
// value of the named columns.
func (r Relation) WriteParquet(folder string, partitionBy []string) Plan {
	const errorIfExists = 3
	write := message{}.with(1, r.body).text(2, "parquet").text(3, folder).number(5, errorIfExists).text(7, partitionBy...)
	return Plan{message{}.with(2, message{}.with(2, write))}
}
