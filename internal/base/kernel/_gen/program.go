package main

import (
	"fmt"
	"log"
	"maps"
	"math"
	"slices"
	"strings"
)

// A value is a vector in the graph of an elementwise kernel.
type value struct {
	op     string
	args   []*value
	name   string // of the argument that is read or written
	number uint32 // a constant, or the length of a shift
	late   bool   // it is found just before its use
}

func op(name string, args ...*value) *value { return &value{op: name, args: args} }

func word(bits uint32) *value  { return &value{op: "constant", number: bits} }
func num(x float64) *value     { return word(math.Float32bits(float32(x))) }
func param(name string) *value { return &value{op: "broadcast", name: name} }
func load(slice string) *value { return &value{op: "load", name: slice} }

// reload reads a slice again, which saves a register in between.
func reload(slice string) *value { return &value{op: "load", name: slice, late: true} }

func store(slice string, x *value) *value { return &value{op: "store", name: slice, args: []*value{x}} }

// operand reads a kernel.Arg.
func operand(name string) *value {
	return fma(load(name+"_X"), param(name+"_Scale"), param(name+"_Offset"))
}

func add(x, y *value) *value    { return op("add", x, y) }
func sub(x, y *value) *value    { return op("sub", x, y) }
func mul(x, y *value) *value    { return op("mul", x, y) }
func div(x, y *value) *value    { return op("div", x, y) }
func fma(x, y, z *value) *value { return op("fma", x, y, z) }
func sqrt(x *value) *value      { return op("sqrt", x) }
func floor(x *value) *value     { return op("floor", x) }

// These two keep a NaN in x, but perhaps not one in the bound.
func atMost(x, bound *value) *value  { return op("min", x, bound) }
func atLeast(x, bound *value) *value { return op("max", x, bound) }

// These two give no if x or y is NaN.
func ifLess(x, y, yes, no *value) *value  { return op("ifLess", x, y, yes, no) }
func ifEqual(x, y, yes, no *value) *value { return op("ifEqual", x, y, yes, no) }

// The rest see a lane as 32 bits.
func and(x, y *value) *value    { return op("and", x, y) }
func or(x, y *value) *value     { return op("or", x, y) }
func xor(x, y *value) *value    { return op("xor", x, y) }
func addInt(x, y *value) *value { return op("addInt", x, y) }
func mulInt(x, y *value) *value { return op("mulInt", x, y) }
func toFloat(x *value) *value   { return op("toFloat", x) } // of a signed integer

func shiftLeft(x *value, n uint32) *value {
	return &value{op: "shiftLeft", args: []*value{x}, number: n}
}

func shiftRight(x *value, n uint32) *value {
	return &value{op: "shiftRight", args: []*value{x}, number: n}
}

// uniform reports whether v is the same all along a call.
func (v *value) uniform() bool {
	return v.op != "load" && !slices.ContainsFunc(v.args, func(a *value) bool { return !a.uniform() })
}

// schedule orders the values that the stores need. Uniform arguments come last,
// so that they hold a register briefly. So do the stores, as dst may be an input.
func schedule(stores []*value) []*value {
	var order []*value
	var visit func(v *value)
	visit = func(v *value) {
		if slices.Contains(order, v) {
			return
		}
		for _, late := range []bool{false, true} {
			for _, a := range v.args {
				if (a.uniform() || a.late) == late {
					visit(a)
				}
			}
		}
		order = append(order, v)
	}
	for _, s := range stores {
		visit(s.args[0])
	}
	return append(order, stores...)
}

// loops returns the vectors per turn of the loops that cover any multiple of
// lanes, when the first takes count.
func (g *gen) loops(count int) []int {
	if count*g.width > lanes {
		return []int{count, lanes / g.width}
	}
	return []int{count}
}

// elementwise emits a loop that performs the stores along the length of the
// first parameter, on inFlight vectors at a time to hide their latency.
func (g *gen) elementwise(name, params string, inFlight int, stores ...*value) string {
	return g.function(name, params, "", func() {
		order := schedule(stores)
		n := g.arg(params[:strings.IndexAny(params, ", ")] + "_len")
		pointers, steps := map[string]string{}, map[string]string{}
		for _, v := range order {
			if (v.op != "load" && v.op != "store") || pointers[v.name] != "" {
				continue
			}
			pointers[v.name] = g.arg(v.name + "_base")
			if strings.HasSuffix(v.name, "_X") { // an Arg that is too short stays where it is
				length, step := g.arg(v.name+"_len"), g.scalar()
				g.emit("set", step, imm(0))
				g.emit("jumpIfLess", length, n, v.name+"Constant")
				g.emit("set", step, imm(4*inFlight*g.width))
				g.label(v.name + "Constant")
				steps[v.name] = step
			}
		}
		for _, count := range g.loops(inFlight) {
			g.while(fmt.Sprint("by", count), n, count*g.width, func() {
				g.interleave(order, count, pointers)
				for _, slice := range slices.Sorted(maps.Keys(pointers)) {
					step, ok := steps[slice]
					if !ok {
						step = imm(4 * count * g.width)
					}
					g.emit("increase", pointers[slice], step)
				}
			})
		}
	})
}

// interleave emits count copies of each value in turn, or one of a uniform
// value, and allocates their registers.
func (g *gen) interleave(order []*value, count int, pointers map[string]string) {
	lastUse := map[*value]*value{}
	for _, v := range order {
		for _, a := range v.args {
			lastUse[a] = v
		}
	}
	busy := map[string]bool{}
	fresh := func() string {
		i := slices.IndexFunc(g.vectors, func(r string) bool { return !busy[r] })
		if i < 0 {
			log.Fatalf("%s is out of vector registers", g.name)
		}
		return g.vectors[i]
	}
	held := map[*value][]string{}
	for _, v := range order {
		copies := count
		if v.uniform() {
			copies = 1
		}
		for i := range copies {
			var args []any
			dying := map[any]bool{}
			for _, a := range v.args {
				r := held[a][i%len(held[a])]
				args = append(args, r)
				dying[r] = lastUse[a] == v && (!a.uniform() || i == copies-1)
			}

			dst := fresh()
			switch v.op {
			case "constant":
				g.constant(g, dst, v.number)
			case "broadcast":
				g.emit(v.op, dst, g.frame[v.name])
			case "load":
				g.emit(v.op, dst, g.at(pointers[v.name], i))
			case "store":
				g.emit(v.op, g.at(pointers[v.name], i), args[0])
			case "shiftLeft", "shiftRight":
				g.emit(v.op, dst, args[0], v.number)
			case "fma": // overwrites one of its inputs
				switch x, y, z := args[0], args[1], args[2]; {
				case dying[x] && g.has("horner"):
					dst = x.(string)
					g.emit("horner", x, y, z)
				case dying[z]:
					dst = z.(string)
					g.emit("accumulate", z, x, y)
				default:
					g.emit("copy", dst, z)
					g.emit("accumulate", dst, x, y)
				}
			default:
				g.emit(v.op, append([]any{dst}, args...)...)
			}

			for r, dies := range dying {
				busy[r.(string)] = !dies
			}
			busy[dst] = v.op != "store"
			held[v] = append(held[v], dst)
		}
	}
}
