package formula

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/wary/wary/internal/base/bad"
)

// The limits of a formula.
const (
	maxLength = 32768 // characters
	maxTokens = 5000
	maxDepth  = 64 // of parentheses
)

// keywords are the words that the parser does not take for names.
var keywords = []string{
	"and", "or", "not", "true", "false",
	"nil", "in", "if", "else", "let", "matches", "contains", "startsWith", "endsWith",
}

// CheckName returns an error if a variable cannot have this name.
func CheckName(name string) error {
	for i, r := range name {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return bad.Input("%q cannot be used in formulas; use letters, digits and _, and start with a letter", name)
		}
	}
	_, isConstant := constants[name]
	if isConstant || slices.Contains(keywords, name) || name == "step" || name == "next" || name == "prev" {
		return bad.Input("%q is reserved in formulas; choose another name", name)
	}
	return nil
}

// A source is the text of a formula. The parser counts places in runes.
type source []rune

// errorAt returns an error that quotes the text around a place.
func (s source) errorAt(at int, format string, args ...any) error {
	const reach = 30
	at = min(max(at, 0), len(s))
	from, to := max(at-reach, 0), min(at+reach, len(s))
	excerpt := strings.Join(strings.Fields(string(s[from:to])), " ")
	if from > 0 {
		excerpt = "..." + excerpt
	}
	if to < len(s) {
		excerpt += "..."
	}
	return bad.Input("at character %d of %q: %s", at+1, excerpt, fmt.Sprintf(format, args...))
}

// parse returns the syntax tree of src, and its size in tokens. The parser knows
// a larger language than ours, so its tokens are screened first.
func parse(src string) (root ast.Node, size int, err error) {
	if strings.TrimSpace(src) == "" {
		return nil, 0, bad.Input("the formula is empty")
	}
	if n := utf8.RuneCountInString(src); n > maxLength {
		return nil, 0, bad.Input("the formula has %d characters; the limit is %d", n, maxLength)
	}
	s := source(src)
	tokens, err := lexer.Lex(file.NewSource(src))
	if err != nil {
		return nil, 0, s.lexError(err)
	}
	if len(tokens) > maxTokens+1 { // The last token marks the end.
		return nil, 0, bad.Input("the formula has %d names, numbers and symbols; the limit is %d", len(tokens)-1, maxTokens)
	}
	for _, check := range []func([]lexer.Token) error{s.checkTokens, s.checkNesting} {
		if err := check(tokens); err != nil {
			return nil, 0, err
		}
	}
	tree, err := parser.Parse(src)
	if err != nil {
		return nil, 0, s.parseError(err, tokens)
	}
	return tree.Node, len(tokens) - 1, nil
}

// advice says what to write in place of a symbol from another language.
var advice = map[string]string{
	"=":    "compare with ==",
	"&":    "write and",
	"|":    "write or",
	"if":   "write condition ? a : b",
	"else": "write condition ? a : b",
	"?.":   "put a space after the ?",
	"[":    "group with ( and )",
	"{":    "group with ( and )",
	"#":    "a comment goes outside the formula's quotes",
	"−":    "write a plain -",
	"–":    "write a plain -",
	"×":    "write *",
	"·":    "write *",
	"²":    "write ^2",
	"≤":    "write <=",
	"≥":    "write >=",
}

func (s source) foreign(at int, symbol string) error {
	if instead, ok := advice[symbol]; ok {
		return s.errorAt(at, "%q is not part of a formula; %s", symbol, instead)
	}
	return s.errorAt(at, "%q is not part of a formula; if it belongs to a name, put the name in `backticks`", symbol)
}

var otherSymbols = []string{"(", ")", ",", ".", "?", ":", "!", "not"}

func (s source) checkTokens(tokens []lexer.Token) error {
	end := 0
	for i, t := range tokens {
		from := t.From
		if t.Kind == lexer.EOF {
			from = len(s)
		}
		// The lexer drops comments, and would read a // 2 as a.
		if slash := slices.Index(s[min(end, from):from], '/'); slash >= 0 {
			return s.errorAt(end+slash, "a formula has no // and no comments; for whole division write floor(a / b)")
		}
		end = t.To

		switch t.Kind {
		case lexer.Operator, lexer.Bracket:
			if operators[t.Value] == nil && !slices.Contains(otherSymbols, t.Value) {
				return s.foreign(from, t.Value)
			}
			if t.Value == "?" && tokens[i+1].Is(lexer.Operator, ":") {
				return s.errorAt(from, "a value is missing between ? and :")
			}
		case lexer.String, lexer.Bytes:
			if s[from] != '`' {
				return s.errorAt(from, "a formula holds no text; write a name bare, or in `backticks`")
			}
		case lexer.Identifier:
			if _, ok := usage(t.Value); !ok && tokens[i+1].Is(lexer.Bracket, "(") {
				return s.errorAt(from, "unknown function %q%s", t.Value, functionHint(t.Value))
			}
		}
	}
	return nil
}

func functionHint(name string) string {
	if name == "ln" {
		return "; the natural logarithm is log"
	}
	valid := slices.Concat(slices.Sorted(maps.Keys(functions)), slices.Sorted(maps.Keys(tableFunctions)))
	return bad.Hint(strings.Replace(name, "arc", "a", 1), valid)
}

// checkNesting pairs the parentheses. It also refuses "not x > 5", which C and
// the parser read as "(not x) > 5" and Python as "not (x > 5)".
func (s source) checkNesting(tokens []lexer.Token) error {
	type group struct {
		start    int
		afterNot bool
	}
	open := []group{{}}
	for _, t := range tokens {
		if t.Kind != lexer.Operator && t.Kind != lexer.Bracket {
			continue
		}
		switch inner := &open[len(open)-1]; t.Value {
		case "(":
			if len(open) > maxDepth {
				return s.errorAt(t.From, "parentheses nest more than %d deep", maxDepth)
			}
			open = append(open, group{start: t.From})
		case ")":
			if len(open) == 1 {
				return s.errorAt(t.From, "this ) closes nothing")
			}
			open = open[:len(open)-1]
		case "not", "!":
			inner.afterNot = true
		case "and", "&&", "or", "||", "?", ":", ",":
			inner.afterNot = false
		case ".":
		default:
			if inner.afterNot {
				return s.errorAt(t.From, "it is unclear how far the not reaches; write not (a %s b) or (not a) %[1]s b", t.Value)
			}
		}
	}
	if len(open) > 1 {
		return s.errorAt(open[len(open)-1].start, "this ( is never closed")
	}
	return nil
}

func (s source) lexError(err error) error {
	var e *file.Error
	if !errors.As(err, &e) {
		return bad.Input("%v", err)
	}
	at := min(max(e.From, 0), len(s)-1)
	switch {
	case strings.HasPrefix(e.Message, "unrecognized character"):
		return s.foreign(at, string(s[at]))
	case strings.HasPrefix(e.Message, "bad number"):
		return s.errorAt(at, "a number runs into a name; write a product as 2*x")
	case strings.HasPrefix(e.Message, "literal not terminated"):
		return s.errorAt(at, "a quote or backtick is never closed")
	}
	return s.errorAt(at, "%s", e.Message)
}

func (s source) parseError(err error, tokens []lexer.Token) error {
	var e *file.Error
	if !errors.As(err, &e) {
		return bad.Input("%v", err)
	}
	i := max(slices.IndexFunc(tokens, func(t lexer.Token) bool { return t.Location == e.Location }), 0)
	switch t := tokens[i]; {
	case strings.Contains(e.Message, " literal"):
		return s.errorAt(e.From, "a number here is malformed or too large; write it like 12, 0.5 or 1e20")
	case strings.HasSuffix(e.Message, "EOF"):
		return s.errorAt(len(s), "the formula ends too soon")
	case t.Is(lexer.Operator, ","):
		return s.errorAt(t.From, `unexpected ","; write decimals with a point`)
	case t.Kind != lexer.Operator && !t.Is(lexer.Bracket, ")"):
		return s.errorAt(t.From, "an operator is missing before %q", t.Value)
	default:
		return s.errorAt(t.From, "unexpected %q", t.Value)
	}
}
