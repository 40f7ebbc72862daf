package formula

import (
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

const maxPartDepth = 64 // of parts that use parts

// A Library holds what a problem defines for all of its formulas.
type Library struct {
	Parts      map[string]string // formulas by name, each compiled into those that use it
	Parameters map[string]float64
	Tables     []*Table
}

// Table returns the table of that name, or nil.
func (l Library) Table(name string) *Table {
	if i := slices.IndexFunc(l.Tables, func(t *Table) bool { return t.Name == name }); i >= 0 {
		return l.Tables[i]
	}
	return nil
}

// TableNames returns the names of the tables, in order.
func (l Library) TableNames() (names []string) {
	for _, t := range l.Tables {
		names = append(names, t.Name)
	}
	return names
}

// names returns those that stand for numbers.
func (l Library) names() []string {
	return append(slices.Sorted(maps.Keys(l.Parts)), slices.Sorted(maps.Keys(l.Parameters))...)
}

// A PartError is an error in the text of a part.
type PartError struct {
	Part string
	Next bool // it was used as next.Part
	Err  error
}

func (e *PartError) Unwrap() error { return e.Err }

func (e *PartError) Error() string {
	if e.Next {
		return "in define." + e.Part + ", taken after the step: " + e.Err.Error()
	}
	return "in define." + e.Part + ": " + e.Err.Error()
}

// A use is one way of putting a part on a tape. Each is translated once.
type use struct {
	part   string
	next   bool // its states and setpoints are those after the step
	excess bool // it is a constraint's inequality
}

// useOf returns the use of a part that a name stands for, if it does.
func (tr *translator) useOf(name string) (use, bool) {
	part, next := strings.CutPrefix(name, "next.")
	_, ok := tr.scope.Parts[part]
	return use{part: part, next: next || tr.next}, ok && !(next && tr.next)
}

// part translates the part that n names.
func (tr *translator) part(n ast.Node, u use) int {
	if i, ok := tr.parts[u]; ok {
		return i
	}
	if i := slices.Index(tr.open, u.part); i >= 0 {
		return tr.fail(n, "%s is defined by itself: %s -> %[1]s", u.part, strings.Join(tr.open[i:], " -> "))
	}
	if len(tr.open) == maxPartDepth {
		return tr.fail(n, "defined parts use one another more than %d deep, the limit", maxPartDepth)
	}

	tr.open = append(tr.open, u.part)
	build := (*translator).translate
	if u.excess {
		build = (*translator).excess
	}
	i, err := tr.text(tr.scope.Parts[u.part], u.next, build)
	tr.open = tr.open[:len(tr.open)-1]

	if _, isInner := err.(*PartError); err != nil && !isInner {
		err = &PartError{u.part, u.next, err}
	}
	if err == nil && tr.tokens > maxTokens {
		return tr.fail(n, "with its defined parts, the formula has more than %d names, numbers and symbols, the limit", maxTokens)
	}
	if tr.err == nil {
		tr.err = err
	}
	tr.parts[u] = i
	return i
}

// text translates another text onto the same tape.
func (c *compilation) text(src string, next bool, build func(*translator, ast.Node) int) (int, error) {
	root, tokens, err := parse(src)
	if err != nil {
		return c.constant(0), err
	}
	c.tokens += tokens
	tr := c.translator(src, next)
	i := build(tr, root)
	return i, tr.err
}
