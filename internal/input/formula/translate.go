package formula

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/wary/wary/internal/base/bad"
)

// A compilation builds one formula, from its text and those of its parts.
type compilation struct {
	tape
	scope  Scope
	slots  map[string]int
	used   []int // slots
	tokens int   // in all the texts so far

	mentioned Mentions    // the constant parameters and the tables
	parts     map[use]int // the node of each
	open      []string    // the parts being translated, the outermost first
}

func (s Scope) begin() *compilation {
	s.Names = slices.Clip(s.Names)
	c := &compilation{scope: s, slots: make(map[string]int, len(s.Names)), parts: map[use]int{}}
	for i, name := range s.Names {
		if name != "" {
			c.slots[name] = i
		}
	}
	return c
}

func (c *compilation) finish(result int) *Formula {
	slices.Sort(c.used)
	f := &Formula{tape: c.nodes, result: result, slots: slices.Compact(c.used)}
	f.spare.New = func() any { return new(make([]float64, len(f.tape))) }
	return f
}

// A translator puts the syntax tree of one text on the tape. It keeps its first
// error, and from then on yields placeholders.
type translator struct {
	*compilation
	src  source
	next bool             // the text is a part, taken after the step
	done map[ast.Node]int // a < b < c holds b twice, and nesting that would double the work each time
	err  error
}

func (c *compilation) translator(src string, next bool) *translator {
	return &translator{compilation: c, src: source(src), next: next, done: map[ast.Node]int{}}
}

func (tr *translator) fail(n ast.Node, format string, args ...any) int {
	if tr.err == nil {
		tr.err = tr.src.errorAt(n.Location().From, format, args...)
	}
	return tr.constant(0)
}

func (tr *translator) translate(n ast.Node) int {
	i, ok := tr.done[n]
	if ok || tr.err != nil {
		return i
	}
	i = tr.build(n)
	if value, known := tr.known(i); known && math.IsNaN(value) {
		return tr.fail(n, "the result is not a number")
	}
	tr.done[n] = i
	return i
}

func (tr *translator) build(n ast.Node) int {
	switch n := n.(type) {
	case *ast.IntegerNode:
		return tr.constant(float64(n.Value))
	case *ast.FloatNode:
		return tr.constant(n.Value)
	case *ast.BoolNode:
		return tr.constant(truth(n.Value, 0, 0))
	case *ast.IdentifierNode:
		if value, ok := constants[n.Value]; ok {
			return tr.constant(value)
		}
		return tr.name(n)
	case *ast.StringNode, *ast.MemberNode:
		return tr.name(n)
	case *ast.UnaryNode:
		x := tr.translate(n.Node)
		switch n.Operator {
		case "+":
			return x
		case "-":
			return tr.neg(x)
		}
		return tr.not(x)
	case *ast.BinaryNode:
		if build := operators[n.Operator]; build != nil {
			return build(&tr.tape, tr.translate(n.Left), tr.translate(n.Right))
		}
	case *ast.ConditionalNode:
		return tr.choose(tr.translate(n.Cond), tr.translate(n.Exp1), tr.translate(n.Exp2))
	case *ast.BuiltinNode:
		return tr.call(n, n.Name, n.Arguments)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			return tr.call(n, callee.Value, n.Arguments)
		}
	}
	return tr.fail(n, "this is not a number, a name or a function")
}

// nameOf returns the name that n spells, such as T, `a b` or next.T.
func nameOf(n ast.Node) (name string, ok bool) {
	switch n := n.(type) {
	case *ast.IdentifierNode:
		return n.Value, true
	case *ast.StringNode:
		return n.Value, true
	case *ast.MemberNode:
		prefix, isName := n.Node.(*ast.IdentifierNode)
		if name, ok := n.Property.(*ast.StringNode); ok && isName {
			return prefix.Value + "." + name.Value, true
		}
	}
	return "", false
}

func (tr *translator) name(n ast.Node) int {
	name, ok := nameOf(n)
	if !ok {
		return tr.fail(n, "a dot goes between two names, as in next.T")
	}
	if member, ok := n.(*ast.MemberNode); ok {
		n = member.Node // where the name starts
	}
	if u, ok := tr.useOf(name); ok {
		return tr.part(n, u)
	}
	if value, ok := tr.scope.Constants[name]; ok {
		return tr.constant(value)
	}
	if value, ok := tr.scope.Parameters[name]; ok {
		tr.mentioned.Parameters = append(tr.mentioned.Parameters, name)
		return tr.constant(value)
	}
	if tr.next {
		if strings.Contains(name, ".") {
			return tr.fail(n, "%s has no value a step later; next. is for parts made of states and setpoints", name)
		}
		name = "next." + name
	}
	slot, ok := tr.slots[name]
	if !ok && !tr.scope.Open {
		return tr.fail(n, "%v", tr.scope.unknown(name))
	}
	if !ok {
		slot = len(tr.scope.Names)
		tr.slots[name], tr.scope.Names = slot, append(tr.scope.Names, name)
	}
	tr.used = append(tr.used, slot)
	return tr.variable(slot)
}

func (tr *translator) call(n ast.Node, name string, arguments []ast.Node) int {
	f, ok := functions[name]
	if !ok { // parse has refused every other name
		return tr.callTable(n, name, arguments)
	}
	if len(arguments) < f.least || len(arguments) > f.most {
		return tr.fail(n, "wrong number of arguments (%d); write %s(%s)", len(arguments), name, f.usage)
	}
	args := make([]int, len(arguments))
	for i, argument := range arguments {
		args[i] = tr.translate(argument)
	}
	return f.build(&tr.tape, args)
}

// unknown explains why the scope has no such name.
func (s Scope) unknown(name string) error {
	valid := slices.DeleteFunc(slices.Clone(s.Names), func(name string) bool { return name == "" })
	valid = append(valid, slices.Sorted(maps.Keys(s.Constants))...)
	valid = append(valid, s.Library.names()...)
	prefix, rest, _ := strings.Cut(name, ".")
	arguments, isFunction := usage(name)
	switch {
	case name == "step":
		return errors.New("step is the seconds between decisions, and the problem sets none; add a line such as step = 0.5")
	case slices.Contains(s.outside, name):
		return notInEquations(name)
	case s.Table(prefix) != nil:
		return fmt.Errorf("%s is a table, whose columns go to functions, as in interp(x, %[1]s.x, %[1]s.y) or distance(x, y, %[1]s.x, %[1]s.y)", prefix)
	case isFunction:
		return fmt.Errorf("%s is a function; write %[1]s(%s)", name, arguments)
	case slices.Contains(valid, "prev."+name):
		return fmt.Errorf("this formula is used before %s is chosen; prev.%[1]s is its last value", name)
	case prefix == "next" && slices.Contains(valid, rest):
		return fmt.Errorf("%s is not known here: next. is for states and setpoints, in reward, done and constraints", name)
	case prefix == "prev" && slices.Contains(valid, rest):
		return fmt.Errorf("%s is not known here: prev. is for actions", name)
	}
	return fmt.Errorf("unknown name %q%s", name, bad.Hint(name, valid))
}

func (s Scope) unknownTable(name string) error {
	if len(s.Tables) == 0 {
		return fmt.Errorf("there is no table %q here; add one under the heading [[table]], for any formula but a from", name)
	}
	return fmt.Errorf("there is no table %q%s", name, bad.Hint(name, s.TableNames()))
}
