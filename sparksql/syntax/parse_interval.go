package syntax

import (
	"strings"

	"tarn/sparksql/diag"
)

// atInterval tells INTERVAL 1 DAY from a column that is called interval.
func (p *parser) atInterval() bool {
	after := p.peek(1).kind
	return after == tokenString || after == tokenNumber || p.atAmount(1)
}

// atAmount reports whether a signed value and a unit stand so far ahead.
func (p *parser) atAmount(ahead int) bool {
	if key := p.peek(ahead).key; key == "-" || key == "+" {
		ahead++
	}
	kind := p.peek(ahead).kind
	_, isUnit := unitNamed(p.peek(ahead + 1).key)
	return isUnit && (kind == tokenNumber || kind == tokenString)
}

func (p *parser) interval() *Literal {
	start := p.pos
	literal, err := p.intervalTerms().literal()
	p.checkInterval(start, err)
	literal.Span = p.span(start)
	return literal
}

func (p *parser) checkInterval(start int, err *diag.Error) {
	if err != nil {
		err.At = p.span(start).At
		refuse(err)
	}
}

func (p *parser) intervalTerms() *intervalSum {
	start := p.pos
	p.expect("INTERVAL")
	sum := &intervalSum{}
	if !p.atAmount(0) {
		if !p.atString() {
			p.next()
			p.expectAny("YEARS", "MONTHS", "WEEKS", "DAYS", "HOURS", "MINUTES", "SECONDS")
		}
		if err := sum.addText(p.stringValue()); err != nil {
			p.fail(start, "INVALID_TYPED_LITERAL", "%s", err.Message)
		}
		return sum
	}
	for p.atAmount(0) {
		negative := p.acceptAny("-", "+") == "-"
		amount, word := p.next(), p.next().key
		if sum.terms == 0 && p.accept("TO") {
			from, _ := unitNamed(word)
			to := p.intervalField()
			if amount.kind != tokenString {
				p.fail(start, "_LEGACY_ERROR_TEMP_0027", "The value of an interval from one unit to another must be a string.")
			}
			p.checkInterval(start, sum.addFields(amount.text, negative, from.field, to))
			break
		}
		p.checkInterval(start, sum.add(signed(strings.TrimSpace(amount.text), negative), word))
	}
	return sum
}

func signed(amount string, negative bool) string {
	if !negative {
		return amount
	}
	if positive, wasNegative := strings.CutPrefix(amount, "-"); wasNegative {
		return positive
	}
	return "-" + strings.TrimPrefix(amount, "+")
}
