package main

import (
	"fmt"
	"math"
)

// These are explained beside their namesakes in the kernel package.
const (
	int16Height = 4
	int16Unroll = 4
	int16Bits   = 13
)

// int16 emits a product, and the SiLU that feeds it, for half a cache line of rows and for
// a whole one. Where one vector holds a line, the same kernel serves both.
func (g *gen) int16(product func(vectors int)) {
	install := func(field, params string, body func(vectors int)) {
		var name string
		for wide, columns := range []int{max(lanes/2, g.width), lanes} {
			if wide == 0 || g.width < lanes {
				name = g.function(fmt.Sprint(field, "By", columns), params, "", func() { body(columns / g.width) })
			}
			g.install(fmt.Sprintf("%s[%d]", field, wide), name)
		}
	}
	install("matMulInt16", "c []float32, a, b []uint32, unit []float32, ldc, m, pairs int", product)
	install("siluInt16", "dst []uint32, unit, x []float32", g.siluInt16)
}

// panelInt16 is panel for pairs of integers, by Winograd's inner product (1968):
//
//	w0·x0 + w1·x1 = (w0 + x1)(w1 + x0) − w0·w1 − x0·x1
//
// The last two terms are found once for each row and each column. That trades
// half of the multiplications for additions, which more of a core's units can do.
func (g *gen) panelInt16(vectors int) {
	c, a, b, unit, ldc, m := g.arg("c_base"), g.arg("a_base"), g.scalar(), g.arg("unit_base"), g.stride("ldc"), g.arg("m")
	p := g.scalar()
	x, w, factors := [2][]string{g.vectors[:vectors], g.vectors[2:][:vectors]}, g.vectors[4:6], g.vectors[6:8]
	sums := g.vectors[8:][:int16Height*vectors]
	word := func(i int) string { return fmt.Sprintf("%d(%s)", 4*i, a) }
	columnTerm := func(j int) string { return g.at(unit, lanes/g.width+j) }
	// eachTwo loops over the pairs, and loads two at a time into x.
	eachTwo := func(label string, body func(pair int), step func()) {
		g.emit("set", b, g.frame["b_base"])
		g.emit("set", p, g.frame["pairs"])
		g.emit("alignLoop")
		g.label(label)
		for pair := 0; pair < int16Unroll; pair += 2 {
			for half := range x {
				for j, v := range x[half] {
					g.emit("load", v, g.at(b, (pair+half)*lanes/g.width+j))
				}
			}
			body(pair)
		}
		step()
		g.emit("increase", b, imm(4*int16Unroll*lanes))
		g.emit("countDownBy", p, imm(int16Unroll), label)
	}

	for _, sum := range sums[:vectors] {
		g.emit("zero", sum)
	}
	eachTwo("columns", func(int) {
		for j, sum := range sums[:vectors] {
			g.emit("mulPairs", factors[0], x[0][j], x[1][j])
			g.emit("subInt", sum, sum, factors[0])
		}
	}, func() {})
	for j, sum := range sums[:vectors] {
		g.emit("store", columnTerm(j), sum)
	}

	g.label("rows")
	for i := range int16Height {
		g.emit("broadcast", w[0], word(i))
		for j := range vectors {
			g.emit("addInt", sums[i*vectors+j], w[0], columnTerm(j))
		}
	}
	g.emit("increase", a, imm(4*int16Height))
	eachTwo("sum", func(pair int) {
		for i := range int16Height {
			for half, v := range w {
				g.emit("broadcast", v, word((pair+half)*int16Height+i))
			}
			into := [][]string{factors, w}[:vectors]
			for j, f := range into {
				g.emit("addHalves", f[0], w[0], x[1][j])
				g.emit("addHalves", f[1], w[1], x[0][j])
			}
			for _, f := range into {
				g.emit("mulPairs", f[0], f[0], f[1])
			}
			for j, f := range into {
				g.emit("addInt", sums[i*vectors+j], sums[i*vectors+j], f[0])
			}
		}
	}, func() { g.emit("increase", a, imm(4*int16Unroll*int16Height)) })

	scale, bias := w[0], w[1]
	for j, v := range x[0] {
		g.emit("load", v, g.at(unit, j))
	}
	for i := range int16Height {
		g.emit("broadcast", scale, word(2*i))
		g.emit("broadcast", bias, word(2*i+1))
		for j, v := range x[0] {
			sum := sums[i*vectors+j]
			g.emit("toFloat", sum, sum)
			g.emit("mul", sum, sum, v)
			g.emit("horner", sum, scale, bias)
			g.emit("store", g.at(c, j), sum)
		}
		g.emit("increase", c, ldc)
		if i == int16Height-1 {
			g.emit("increase", a, imm(8*int16Height))
			g.emit("countDown", m, "rows")
		} else {
			g.emit("leaveAtZero", m, "done")
		}
	}
	g.label("done")
}

// panelVNNI is panelInt16 with one instruction to multiply pairs and add them up, so
// that Winograd's terms go unused. It follows up to four tiles, to hide that instruction's latency.
//
// A load for each product would halve the rate. So lanes alternate between two rows'
// weights, which are loaded once for the even columns and the odd.
func (g *gen) panelVNNI(int) {
	c, a, ldc, m := g.arg("c_base"), g.arg("a_base"), g.stride("ldc"), g.arg("m")
	b, p, tileSize := g.scalar(), g.scalar(), g.arg("pairs")
	pointers := []string{a, g.scalar(), g.scalar(), g.scalar()}
	even, odd, w, unit, scale, bias := g.vectors[0], g.vectors[1], g.vectors[2], g.vectors[3], g.vectors[4], g.vectors[5]
	word := func(tile, i int) string { return fmt.Sprintf("%d(%s)", 4*i, pointers[tile]) }
	g.emit("load", unit, g.at(g.arg("unit_base"), 0))
	g.emit("prepareUnzip", p)
	g.emit("increase", tileSize, imm(3))
	g.emit("times4", tileSize) // rows
	g.emit("times4", tileSize) // bytes

	for tiles := len(pointers); tiles > 0; tiles /= 2 {
		name, sums := fmt.Sprint("tiles", tiles), g.vectors[6:][:tiles*int16Height]
		g.label(name)
		g.emit("jumpIfLess", m, imm(len(sums)-int16Height+1), name+"Done")
		for t := 1; t < tiles; t++ {
			g.emit("set", pointers[t], pointers[t-1])
			g.emit("increase", pointers[t], tileSize)
		}
		for _, sum := range sums {
			g.emit("zero", sum)
		}
		g.emit("set", b, g.frame["b_base"])
		g.emit("set", p, g.frame["pairs"])
		g.emit("alignLoop")
		g.label(name + "Sum")
		for pair := range int16Unroll {
			g.emit("loadEvenTwice", even, g.at(b, pair))
			g.emit("loadOddTwice", odd, g.at(b, pair))
			for i := 0; i < len(sums); i += 2 {
				g.emit("broadcastTwo", w, word(i/int16Height, (1+pair)*int16Height+i%int16Height))
				g.emit("accumulatePairs", sums[i], w, even)
				g.emit("accumulatePairs", sums[i+1], w, odd)
			}
		}
		for _, pointer := range pointers[:tiles] {
			g.emit("increase", pointer, imm(4*int16Unroll*int16Height))
		}
		g.emit("increase", b, imm(4*int16Unroll*lanes))
		g.emit("countDownBy", p, imm(int16Unroll), name+"Sum")

		for i, sum := range sums {
			if i%2 == 0 {
				g.emit("unzipRows", sum, sums[i+1], w)
			}
			g.emit("broadcast", scale, word(i/int16Height, int16Height+2*(i%int16Height)))
			g.emit("broadcast", bias, word(i/int16Height, int16Height+2*(i%int16Height)+1))
			g.emit("toFloat", sum, sum)
			g.emit("mul", sum, sum, unit)
			g.emit("horner", sum, scale, bias)
			g.emit("store", g.at(c, 0), sum)
			g.emit("increase", c, ldc)
			g.emit("leaveAtZero", m, "done")
		}
		g.emit("set", a, pointers[tiles-1])
		g.emit("increase", a, imm(4*3*int16Height))
		g.emit("jump", name)
		g.label(name + "Done")
	}
	g.label("done")
}

// siluInt16 finds each column's unit, and then rounds SiLU to it. It takes
// exp(-x) as a cubic to the power of 16, which needs no range reduction, and
// follows four lines at once, since each is a long chain of multiplications.
func (g *gen) siluInt16(vectors int) {
	const lines = 4
	dst, unit, x, n := g.arg("dst_base"), g.arg("unit_base"), g.arg("x_base"), g.arg("x_len")
	chains, temps := g.vectors[:lines*vectors], g.vectors[8:12]
	rounders, k := g.vectors[12:][:vectors], g.vectors[14:]
	constant := func(dst string, v float64) { g.constant(g, dst, math.Float32bits(float32(v))) }
	address := func(chain int) string { return g.at(x, chain/vectors*lanes/g.width+chain%vectors) }

	for _, top := range chains {
		constant(top, 0.25) // SiLU is never below -0.28
	}
	g.while("greatest", n, lines*lanes, func() {
		for i, top := range chains {
			g.emit("maxFrom", top, address(i))
		}
		g.emit("increase", x, imm(4*lines*lanes))
	})
	for j, top := range chains[:vectors] {
		for line := 1; line < lines; line++ {
			g.emit("max", top, top, chains[line*vectors+j])
		}
		g.constant(g, k[0], 0x7f800000)
		g.emit("and", top, top, k[0])
		constant(k[0], 2.0/(1<<int16Bits))
		g.emit("mul", top, top, k[0])
		g.emit("store", g.at(unit, j), top)
		constant(k[0], rounder)
		g.emit("mul", rounders[j], top, k[0])
	}

	if g.has("prepareJoin") {
		g.emit("prepareJoin", g.scalar())
	}
	cubic := interpolate(3, -4.2, 4.9, func(x float64) float64 { return math.Exp(-x / 16) })
	g.emit("set", x, g.frame["x_base"])
	g.emit("set", n, g.frame["x_len"])
	g.while("round", n, lines*lanes, func() {
		for first := 0; first < len(chains); first += len(temps) {
			some := chains[first:][:len(temps)]
			constant(k[0], 20) // short of the cubic's root
			for i := range some {
				g.emit("minFrom", temps[i], k[0], address(first+i))
			}
			for _, y := range some {
				constant(y, cubic[3])
			}
			for degree := 2; degree >= 0; degree-- {
				constant(k[1], cubic[degree])
				for i, y := range some {
					g.emit("horner", y, temps[i], k[1])
				}
			}
		}
		for range 3 {
			for _, y := range chains {
				g.emit("mul", y, y, y)
			}
		}
		constant(k[0], 1)
		for _, y := range chains {
			g.emit("horner", y, y, k[0])
		}
		for i, y := range chains {
			if g.has("reciprocal") {
				g.emit("reciprocal", y, y)
				g.emit("mulFrom", y, address(i))
				continue
			}
			g.emit("load", k[1], address(i))
			g.emit("div", y, k[1], y)
		}
		for i, y := range chains {
			g.emit("add", y, y, rounders[i%vectors])
		}
		for pair := range lines / 2 {
			for j := range vectors {
				low, high := chains[2*pair*vectors+j], chains[(2*pair+1)*vectors+j]
				g.emit("joinHalves", low, high)
				g.emit("store", g.at(dst, pair*lanes/g.width+j), low)
			}
		}
		g.emit("increase", x, imm(4*lines*lanes))
		g.emit("increase", dst, imm(2*lines*lanes))
	})
}
