package main

import (
	"fmt"
	"strings"
)

// matMul emits a panel for each width of tile. product is the operation that
// adds the product of two vectors to a third.
func (g *gen) matMul(field, product string) {
	var byWidth []string
	for _, t := range g.tiles {
		columns := t.vectors * g.width
		name := g.function(fmt.Sprint("matMul", columns), "c, a, b []float32, ldc, am, ak, ldb, m, k int, add bool", "",
			func() { g.panel(t, product) })
		byWidth = append(byWidth, name)
	}
	g.install(field, "panels{"+strings.Join(byWidth, ", ")+"}")
}

// panel walks down the rows of c a tile at a time. For each p it loads a row of
// b and adds it, times one float of a, to each row of the tile.
func (g *gen) panel(t tile, product string) {
	c, aTop, m := g.arg("c_base"), g.arg("a_base"), g.arg("m")
	ldc, am, ak, ldb := g.stride("ldc"), g.stride("am"), g.stride("ak"), g.stride("ldb")
	a, b, p, am3, temp := g.scalar(), g.scalar(), g.scalar(), g.scalar(), g.scalar()
	if g.has("triple") {
		g.emit("triple", am3, am)
	}
	bRow, aCell, sums := g.vectors[:t.vectors], g.vectors[t.vectors], g.vectors[t.vectors+1:]

	for _, height := range t.heights {
		// eachRow calls visit on the sums of a row, and then moves pointer down.
		eachRow := func(pointer string, visit func(sum, address string)) {
			for i := range height {
				for j := range t.vectors {
					visit(sums[i*t.vectors+j], g.at(pointer, j))
				}
				g.emit("increase", pointer, ldc)
			}
		}
		name := fmt.Sprint("rows", height)
		g.while(name, m, height, func() {
			for _, sum := range sums[:height*t.vectors] {
				g.emit("zero", sum)
			}
			g.emit("set", a, aTop)
			g.emit("set", b, g.frame["b_base"])
			g.emit("set", p, g.frame["k"])
			g.emit("alignLoop")
			g.label(name + "Sum")
			for j, v := range bRow {
				g.emit("load", v, g.at(b, j))
			}
			for i := range height {
				address := g.rowAddress(g, i, a, am, am3, temp)
				if len(bRow) == 1 && g.has(product+"Row") { // a register would be used only once
					g.emit(product+"Row", sums[i], address, bRow[0])
					continue
				}
				g.emit("broadcastRow", aCell, address)
				for j, v := range bRow {
					g.emit(product, sums[i*t.vectors+j], aCell, v)
				}
			}
			g.emit("increase", a, ak)
			g.emit("increase", b, ldb)
			g.emit("countDown", p, name+"Sum")

			if product == "accumulate" { // bfloat16 products are never added to c
				g.emit("jumpIfFalse", g.frame["add"], name+"Store")
				g.emit("set", temp, c)
				eachRow(temp, func(sum, address string) { g.emit("addFrom", sum, address) })
				g.label(name + "Store")
			}
			eachRow(c, func(sum, address string) { g.emit("store", address, sum) })
			for range height {
				g.emit("increase", aTop, am)
			}
		})
	}
}

// transpose turns four columns of src at a time into whole vectors of dst.
// Each group of four lanes holds a 4×4 block, which two rounds of zips turn over.
func (g *gen) transpose() {
	g.install("transpose", g.function("transpose", "dst, src []float32, ldd, lds, n int", "", func() {
		dst, src, ldd, lds, n := g.arg("dst_base"), g.arg("src_base"), g.stride("ldd"), g.stride("lds"), g.arg("n")
		row := g.scalar()
		g.while("columns", n, 4, func() {
			g.emit("set", row, src)
			blocks := lanes / g.width
			for block := range blocks {
				v, zipped := g.vectors[4+4*block:], g.vectors
				for i := range g.width {
					if i < 4 {
						g.emit("loadFour", v[i], g.at(row, 0))
					} else {
						g.emit("mergeFour", v[i%4], g.at(row, 0), i/4)
					}
					g.emit("increase", row, lds)
				}
				for range 2 {
					for i := range 2 {
						g.emit("zipLow", zipped[2*i], v[i], v[i+2])
						g.emit("zipHigh", zipped[2*i+1], v[i], v[i+2])
					}
					v, zipped = zipped, v
				}
			}
			for i := range 4 {
				for block := range blocks {
					g.emit("store", g.at(dst, block), g.vectors[4+4*block+i])
				}
				g.emit("increase", dst, ldd)
			}
			g.emit("increase", src, imm(16))
		})
	}))
}

func (g *gen) dot() {
	g.install("dot", g.function("dot", "x, y []float32", "float32", func() {
		x, y, n := g.arg("x_base"), g.arg("y_base"), g.arg("x_len")
		sums, u, v := g.vectors[:4], g.vectors[4], g.vectors[5]
		for _, sum := range sums {
			g.emit("zero", sum)
		}
		for _, count := range g.loops(len(sums)) {
			g.while(fmt.Sprint("by", count), n, count*g.width, func() {
				for i := range count {
					g.emit("load", u, g.at(x, i))
					g.emit("load", v, g.at(y, i))
					g.emit("accumulate", sums[i], u, v)
				}
				g.emit("increase", x, imm(4*count*g.width))
				g.emit("increase", y, imm(4*count*g.width))
			})
		}
		for _, sum := range sums[1:] {
			g.emit("add", sums[0], sums[0], sum)
		}
		g.emit("returnSum", g.frame["ret"])
	}))
}

func (g *gen) peak(field, product string, flopsPerLane int) {
	g.install(field, g.function("peak", "rounds int", "int", func() {
		rounds := g.arg("rounds")
		x, sums := g.vectors[0], g.vectors[1:1+min(len(g.vectors)-4, 24)]
		g.constant(g, x, 0x3f813f81) // near 1, as a float32 or as two bfloat16
		for _, sum := range sums {
			g.emit("zero", sum)
		}
		g.emit("alignLoop")
		g.label("round")
		for _, sum := range sums {
			g.emit(product, sum, x, x)
		}
		g.emit("countDown", rounds, "round")
		g.emit("returnInt", g.frame["ret"], imm(len(sums)*g.width*flopsPerLane))
	}))
}
