package syntax

import (
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// Expr is an unresolved expression.
type Expr interface {
	Node
	expr()
}

// Literal is a constant with Spark's type for it. Intervals are literals too, and so is a number with its minus sign.
type Literal struct {
	Span
	Type  types.Type
	Value value.Value
}

// TypedLiteral is DATE '…', TIMESTAMP '…' or TIMESTAMP_NTZ '…'. Its value needs the session's zone and clock.
type TypedLiteral struct {
	Span
	Type types.Type
	Text string
}

// Column is a name in an expression: a column, a field of one, a lambda's parameter or a lateral alias.
// Bare current_date, current_timestamp, current_user, session_user and user are Columns too: Spark takes them for
// calls only when no column has the name.
type Column struct {
	Span
	Name Name
	// PlanID, when it is not zero, confines the name to the output of the Tagged relation with this ID.
	PlanID int64
	// OrByName lets the name alone be tried where that relation is not among the inputs.
	OrByName bool
	// Position, when it is not zero, picks one of that relation's columns of the name. It counts all of them, from 1.
	Position int
}

// Star is `*` or `q.*`. The argument of count(*) is a Star too.
type Star struct {
	Span
	Qualifier Name
	Except    []Name
	PlanID    int64
}

// RegexColumns is DataFrame.colRegex: all columns whose whole name matches Pattern, ignoring case.
type RegexColumns struct {
	Span
	Pattern string
}

// Named gives an expression a name, or a generator several.
type Named struct {
	Span
	Expr  Expr
	Names []string
	// Comment describes the column. Only a DataFrame can set it.
	Comment string
}

// Call is a function or an operator. Operators and special forms are lowered as Spark's parser lowers them:
//
//	a + b   - * / % div & | ^ << >> >>> = <=> < <= > >= and or   the operator itself, in lower case (== is =)
//	NOT a, !a;  -a;  +a;  ~a                    not;  negative;  positive;  ~
//	a != b, a <> b                              not(=(a, b))
//	a || b                                      concat
//	a IS [NOT] NULL, a IS [NOT] UNKNOWN         isnull, isnotnull
//	a IS TRUE;  a IS NOT DISTINCT FROM b        <=>(a, true);  <=>(a, b)
//	a BETWEEN b AND c;  a IN (b, c)             between(a, b, c);  in(a, b, c)
//	a LIKE b [ESCAPE c], ILIKE, RLIKE, REGEXP   like(a, b[, c]), ilike, rlike
//	a LIKE ANY (b, c);  a LIKE ALL (b, c)       or(like, like);  and(like, like)
//	(a, b);  STRUCT(a AS x)                     struct, whose arguments may be Named or Star
//	EXTRACT(YEAR FROM a)                        extract('YEAR', a)
//	TRIM(BOTH|LEADING|TRAILING c FROM a)        trim(c, a), ltrim(c, a), rtrim(c, a)
//	POSITION(a IN b);  SUBSTRING(a FROM b FOR c)  locate(a, b);  substring(a, b, c)
//	OVERLAY(a PLACING b FROM c FOR d)           overlay(a, b, c, d)
//	TIMESTAMPADD(DAY, n, a), DATEADD, DATE_ADD  timestampadd('DAY', n, a)
//	TIMESTAMPDIFF(DAY, a, b), DATEDIFF, ...     timestampdiff('DAY', a, b)
//	a COLLATE c                                 collate(a, 'c')
//
// The other negated predicates are wrapped in not.
type Call struct {
	Span
	Name Name
	// Args holds the positional arguments, then any NamedArgument.
	Args []Expr
	// Operator says that the call was written as an operator, so no user's function can stand for it.
	Operator bool
	// Row says that a call of struct was written (a, b).
	Row         bool
	Distinct    bool
	Nulls       NullTreatment
	Filter      Expr
	WithinGroup []*SortKey
	Over        *Window
}

// NullTreatment is IGNORE NULLS or RESPECT NULLS.
type NullTreatment uint8

// The treatments of NULL that a call can ask for.
const (
	NullsUnspecified NullTreatment = iota
	IgnoreNulls
	RespectNulls
)

// NamedArgument is `name => value`.
type NamedArgument struct {
	Span
	Name  string
	Value Expr
}

// TableArgument is TABLE(name) or TABLE(query) as a function's argument. A name is a *Table.
type TableArgument struct {
	Span
	Query Relation
}

// Cast is CAST, TRY_CAST, `::` or `?::`. CHAR and VARCHAR are parsed as STRING.
type Cast struct {
	Span
	Expr Expr
	Type types.Type
	Try  bool
}

// Case is CASE. Operand and Else may be nil.
type Case struct {
	Span
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one branch of a Case.
type When struct {
	Condition, Result Expr
}

// Field is `expr.name` where expr is more than a name.
type Field struct {
	Span
	Expr Expr
	Name string
}

// Index is `expr[index]`: an array's element, a map's value or a struct's field.
type Index struct {
	Span
	Expr, Index Expr
}

// JSONPath is `expr:a.b[0]`, a path into JSON text or a variant.
type JSONPath struct {
	Span
	Expr  Expr
	Steps []PathStep
}

// PathStep is a field when Kind is StepField or StepExactField, and otherwise a subscript.
type PathStep struct {
	Kind  StepKind
	Field string
	Index int
}

// StepKind tells the steps of a JSONPath apart.
type StepKind uint8

// The steps of a JSONPath.
const (
	StepField      StepKind = iota // .name, which ignores case in JSON text
	StepExactField                 // ['name']
	StepIndex                      // [0]
	StepAll                        // [*]
)

// Lambda is `x -> body` or `(x, y) -> body`.
type Lambda struct {
	Span
	Params []string
	Body   Expr
}

// Subquery is a scalar subquery.
type Subquery struct {
	Span
	Query Relation
}

// Exists is EXISTS (query).
type Exists struct {
	Span
	Query Relation
}

// InSubquery is `a IN (query)` or `(a, b) IN (query)`.
type InSubquery struct {
	Span
	Values []Expr
	Query  Relation
}

// Default is the word DEFAULT as a value of an assignment in UPDATE or MERGE. In VALUES it is a Column.
type Default struct {
	Span
}

// UpdateField is Column.withField, or Column.dropFields when Value is nil.
type UpdateField struct {
	Span
	Expr  Expr
	Path  Name
	Value Expr
}

// HostCall calls a function of the host language, such as a Python UDF, on batches of rows.
type HostCall struct {
	Span
	Function *HostFunction
	Args     []Expr
}

// HostFunction is a function that the host language evaluates.
type HostFunction struct {
	// Name is the name that result columns show. ID tells functions of one name apart within a process.
	Name   string
	ID     int64
	Result types.Type
	// Batch gives one result for each row of arguments. It may be called from several goroutines.
	Batch func(argTypes []types.Type, rows [][]value.Value) ([]value.Value, error)
}

// SortKey is an item of ORDER BY. NullsFirst is already settled: by default it is true when ascending.
type SortKey struct {
	Span
	Expr       Expr
	Descending bool
	NullsFirst bool
}

// Window is an OVER clause. The parser has already replaced named windows with their definitions.
type Window struct {
	Span
	PartitionBy []Expr
	OrderBy     []*SortKey
	// Frame is nil when none is written.
	Frame *Frame

	reference string
}

// Frame is ROWS or RANGE BETWEEN Start AND End.
type Frame struct {
	Rows       bool
	Start, End FrameBound
}

// FrameBound is one end of a frame. Offset is set for Preceding and Following.
type FrameBound struct {
	Kind   BoundKind
	Offset Expr
}

// BoundKind is the kind of a frame's end, in order of position.
type BoundKind uint8

// The ends of a frame.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

func (*Literal) expr()       {}
func (*TypedLiteral) expr()  {}
func (*Column) expr()        {}
func (*Star) expr()          {}
func (*RegexColumns) expr()  {}
func (*Named) expr()         {}
func (*Call) expr()          {}
func (*NamedArgument) expr() {}
func (*TableArgument) expr() {}
func (*Cast) expr()          {}
func (*Case) expr()          {}
func (*Field) expr()         {}
func (*Index) expr()         {}
func (*JSONPath) expr()      {}
func (*Lambda) expr()        {}
func (*Subquery) expr()      {}
func (*Exists) expr()        {}
func (*InSubquery) expr()    {}
func (*Default) expr()       {}
func (*UpdateField) expr()   {}
func (*HostCall) expr()      {}
