package main

import (
	"bytes"
	"fmt"
	"log"
	"strings"
)

// An isa describes an instruction set.
type isa struct {
	name, arch string
	width      int      // floats in a vector
	vectors    []string // registers
	scalars    []string
	// ops spells each operation as instructions separated by semicolons. {0} is
	// the first operand: the result, if there is one.
	ops map[string]string
	// encode rewrites the instructions that Go's assembler lacks.
	encode func(instruction string) string
	// constant fills a register with copies of a word.
	constant func(g *gen, dst string, word uint32)
	pool     []uint32 // the words that constants are read from
	// rowAddress returns base + row*stride as an operand for "broadcastRow". It
	// is called for rows 0, 1, ... in turn, and has t to itself meanwhile.
	rowAddress func(g *gen, row int, base, stride, stride3, t string) string

	tiles        []tile // of the matrix product: one, two, ... cache lines wide
	light, heavy int    // vectors in flight in an elementwise kernel
}

// A tile is a block of sums kept in registers: so many vectors wide, and the
// first of these heights that the remaining rows allow.
type tile struct {
	vectors int
	heights []int
}

const lanes = 16 // kernel.Lanes

// A gen gathers the output for one instruction set.
type gen struct {
	*isa
	text, stubs, installs bytes.Buffer

	// Of the current function:
	frame map[string]string // the address of each argument
	taken int               // scalar registers
}

func (g *gen) has(op string) bool { return g.ops[op] != "" }

func (g *gen) emit(op string, operands ...any) {
	text, ok := g.ops[op]
	if !ok {
		log.Fatalf("%s has no operation %q", g.name, op)
	}
	for i, operand := range operands {
		text = strings.ReplaceAll(text, fmt.Sprintf("{%d}", i), fmt.Sprint(operand))
	}
	for instruction := range strings.SplitSeq(text, "; ") {
		fmt.Fprintf(&g.text, "\t%s\n", g.encode(instruction))
	}
}

func (g *gen) label(name string) { fmt.Fprintf(&g.text, "%s:\n", name) }

func imm(n int) string { return fmt.Sprint("$", n) }

// at returns the address of the i-th vector after a pointer.
func (g *gen) at(pointer string, i int) string { return fmt.Sprintf("%d(%s)", 4*g.width*i, pointer) }

// scalar returns an unused scalar register.
func (g *gen) scalar() string {
	g.taken++
	return g.scalars[g.taken-1]
}

// arg loads an integer or pointer argument into a register of its own.
func (g *gen) arg(name string) string {
	r := g.scalar()
	g.emit("set", r, g.frame[name])
	return r
}

// stride is arg for a count of floats, which it turns into bytes.
func (g *gen) stride(name string) string {
	r := g.arg(name)
	g.emit("times4", r)
	return r
}

// while repeats body as long as it can take step from the register count.
func (g *gen) while(name, count string, step int, body func()) {
	g.emit("jumpIfLess", count, imm(step), name+"Done")
	g.label(name)
	body()
	g.emit("decrease", count, imm(step))
	g.emit("jumpUnlessLess", count, imm(step), name)
	g.label(name + "Done")
}

type field struct {
	suffix string
	size   int
}

// layouts lists the parts of each type, under the names that go vet expects.
var layouts = map[string][]field{
	"bool":      {{"", 1}},
	"int":       {{"", 8}},
	"uint32":    {{"", 4}},
	"float32":   {{"", 4}},
	"[]uint32":  {{"_base", 8}, {"_len", 8}, {"_cap", 8}},
	"[]float32": {{"_base", 8}, {"_len", 8}, {"_cap", 8}},
	"Arg":       {{"_X_base", 8}, {"_X_len", 8}, {"_X_cap", 8}, {"_Scale", 4}, {"_Offset", 4}},
	"AdamStep":  {{"_Rate", 4}, {"_Beta1", 4}, {"_Beta2", 4}, {"_Epsilon", 4}, {"_Decay", 4}, {"_Scale", 4}},
}

// function emits one function and returns its Go name. Any result is "ret" in
// the frame.
func (g *gen) function(name, params, result string, body func()) string {
	name += g.name
	g.frame, g.taken = map[string]string{}, 0
	size := 0
	place := func(name, typ string) {
		for _, f := range layouts[typ] {
			size += -size & (f.size - 1)
			g.frame[name+f.suffix] = fmt.Sprintf("%s%s+%d(FP)", name, f.suffix, size)
			size += f.size
		}
	}
	var names []string
	for param := range strings.SplitSeq(params, ", ") {
		name, typ, typed := strings.Cut(param, " ")
		if names = append(names, name); typed {
			for _, name := range names {
				place(name, typ)
			}
			names = nil
		}
	}
	if result != "" {
		size += -size & 7
		place("ret", result)
	}

	fmt.Fprintf(&g.stubs, "\n//go:noescape\nfunc %s(%s) %s\n", name, params, result)
	fmt.Fprintf(&g.text, "\n// func %s(%s)\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n", name, params, size)
	body()
	g.emit("return")
	return name
}

// install assigns to a field of the kernel package's set.
func (g *gen) install(field, value string) { fmt.Fprintf(&g.installs, "s.%s = %s\n", field, value) }
