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

// A translator puts a syntax tree on a tape. It keeps its first error, and from
// then on yields placeholders.
type translator struct {
	*tape
	src    source
	lookup func(name string) (int, error)
	done   map[ast.Node]int // a < b < c holds b twice, and nesting that would double the work each time
	err    error
}

// newTranslator takes lookup, which gives the node for a name.
func newTranslator(src string, t *tape, lookup func(name string) (int, error)) *translator {
	return &translator{tape: t, src: source(src), lookup: lookup, done: map[ast.Node]int{}}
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
	case *ast.StringNode:
		return tr.name(n, n.Value)
	case *ast.IdentifierNode:
		if value, ok := constants[n.Value]; ok {
			return tr.constant(value)
		}
		return tr.name(n, n.Value)
	case *ast.MemberNode:
		prefix, isName := n.Node.(*ast.IdentifierNode)
		if name, ok := n.Property.(*ast.StringNode); ok && isName {
			return tr.name(prefix, prefix.Value+"."+name.Value)
		}
		return tr.fail(n, "a dot goes between two names, as in next.T")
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
			return build(tr.tape, tr.translate(n.Left), tr.translate(n.Right))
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

func (tr *translator) name(n ast.Node, name string) int {
	i, err := tr.lookup(name)
	if err != nil {
		return tr.fail(n, "%v", err)
	}
	return i
}

func (tr *translator) call(n ast.Node, name string, arguments []ast.Node) int {
	f := functions[name] // parse has refused every other name
	if len(arguments) < f.least || len(arguments) > f.most {
		return tr.fail(n, "wrong number of arguments (%d); write %s(%s)", len(arguments), name, f.usage)
	}
	args := make([]int, len(arguments))
	for i, argument := range arguments {
		args[i] = tr.translate(argument)
	}
	return f.build(tr.tape, args)
}

// unknown explains why the scope has no such name.
func (s Scope) unknown(name string) error {
	valid := slices.DeleteFunc(slices.Clone(s.Names), func(name string) bool { return name == "" })
	valid = append(valid, slices.Sorted(maps.Keys(s.Constants))...)
	prefix, rest, _ := strings.Cut(name, ".")
	f, isFunction := functions[name]
	switch {
	case name == "step":
		return errors.New("step is the seconds between decisions, and the problem sets none; add a line such as step = 0.5")
	case isFunction:
		return fmt.Errorf("%s is a function; write %[1]s(%s)", name, f.usage)
	case slices.Contains(valid, "prev."+name):
		return fmt.Errorf("this formula is used before %s is chosen; prev.%[1]s is its last value", name)
	case prefix == "next" && slices.Contains(valid, rest):
		return fmt.Errorf("%s is not known here: next. is for states and setpoints, in reward, done and constraints", name)
	case prefix == "prev" && slices.Contains(valid, rest):
		return fmt.Errorf("%s is not known here: prev. is for actions", name)
	}
	return fmt.Errorf("unknown name %q%s", name, bad.Hint(name, valid))
}
