package formula

import "github.com/expr-lang/expr/ast"

// CompileExcesses compiles a constraint: inequalities joined by "and" and "or".
// It returns a formula for each part that must hold, whose value is how far that
// part is from holding: a - b for a <= b, which is negative inside the limit.
// The excess of an "or" is the least of its sides'.
func CompileExcesses(src string, s Scope) ([]*Formula, error) {
	root, tokens, err := parse(src)
	if err != nil {
		return nil, err
	}
	var excesses []*Formula
	for _, inequality := range conjuncts(root) {
		tr := s.begin().translator(src, false)
		tr.tokens = tokens
		result := tr.excess(inequality)
		if tr.err != nil {
			return nil, tr.err
		}
		excesses = append(excesses, tr.finish(result))
	}
	return excesses, nil
}

// conjuncts splits n at each outermost "and". The parser writes a <= b <= c as one.
func conjuncts(n ast.Node) []ast.Node {
	if b, ok := n.(*ast.BinaryNode); ok && (b.Operator == "and" || b.Operator == "&&") {
		return append(conjuncts(b.Left), conjuncts(b.Right)...)
	}
	return []ast.Node{n}
}

func (tr *translator) excess(n ast.Node) int {
	name, _ := nameOf(n)
	if u, ok := tr.useOf(name); ok {
		u.excess = true
		return tr.part(n, u)
	}
	if b, ok := n.(*ast.BinaryNode); ok {
		switch b.Operator {
		case "<", "<=":
			return tr.sub(tr.translate(b.Left), tr.translate(b.Right))
		case ">", ">=":
			return tr.sub(tr.translate(b.Right), tr.translate(b.Left))
		case "and", "&&":
			return tr.binary(opMax, tr.excess(b.Left), tr.excess(b.Right))
		case "or", "||":
			return tr.binary(opMin, tr.excess(b.Left), tr.excess(b.Right))
		case "==":
			return tr.fail(n, "no plan can keep an equality exactly; allow a margin, as in abs(a - b) <= 0.1")
		}
	}
	return tr.fail(n, `a constraint is an inequality, such as a <= b, or several joined by "and" or "or"`)
}
