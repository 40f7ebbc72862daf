package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

func registers(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

// x86 returns what AVX2 and AVX-512 share, with more operations added.
func x86(name string, width int, vectors []string, more map[string]string) *isa {
	ops := map[string]string{
		"set":            "MOVQ {1}, {0}",
		"increase":       "ADDQ {1}, {0}",
		"decrease":       "SUBQ {1}, {0}",
		"times4":         "SHLQ $2, {0}",
		"triple":         "LEAQ ({1})({1}*2), {0}",
		"fourAhead":      "LEAQ ({1})({2}*4), {0}",
		"jumpIfLess":     "CMPQ {0}, {1}; JLT {2}",
		"jumpUnlessLess": "CMPQ {0}, {1}; JGE {2}",
		"jumpIfFalse":    "CMPB {0}, $0; JEQ {1}",
		"countDown":      "DECQ {0}; JNE {1}",
		"countDownBy":    "SUBQ {1}, {0}; JNE {2}",
		"leaveAtZero":    "DECQ {0}; JEQ {1}",
		"jump":           "JMP {0}",
		"alignLoop":      "PCALIGN $32",
		"returnInt":      "MOVQ {1}, {0}",
		"return":         "VZEROUPPER; RET",

		"load":         "VMOVUPS {1}, {0}",
		"store":        "VMOVUPS {1}, {0}",
		"broadcast":    "VBROADCASTSS {1}, {0}",
		"broadcastRow": "VBROADCASTSS {1}, {0}",
		"copy":         "VMOVAPS {1}, {0}",
		"zero":         "VXORPS {0}, {0}, {0}",
		"addFrom":      "VADDPS {1}, {0}, {0}",
		"mulFrom":      "VMULPS {1}, {0}, {0}",
		"minFrom":      "VMINPS {2}, {1}, {0}",
		"maxFrom":      "VMAXPS {1}, {0}, {0}",
		"zipLow":       "VUNPCKLPS {2}, {1}, {0}",
		"zipHigh":      "VUNPCKHPS {2}, {1}, {0}",

		"add":        "VADDPS {2}, {1}, {0}",
		"sub":        "VSUBPS {2}, {1}, {0}",
		"mul":        "VMULPS {2}, {1}, {0}",
		"div":        "VDIVPS {2}, {1}, {0}",
		"sqrt":       "VSQRTPS {1}, {0}",
		"min":        "VMINPS {1}, {2}, {0}",
		"max":        "VMAXPS {1}, {2}, {0}",
		"accumulate": "VFMADD231PS {2}, {1}, {0}",
		"horner":     "VFMADD213PS {2}, {1}, {0}",

		"and":        "VANDPS {2}, {1}, {0}",
		"or":         "VORPS {2}, {1}, {0}",
		"xor":        "VXORPS {2}, {1}, {0}",
		"addInt":     "VPADDD {2}, {1}, {0}",
		"mulInt":     "VPMULLD {2}, {1}, {0}",
		"shiftLeft":  "VPSLLD ${2}, {1}, {0}",
		"shiftRight": "VPSRLD ${2}, {1}, {0}",
		"toFloat":    "VCVTDQ2PS {1}, {0}",
	}
	maps.Copy(ops, more)
	return &isa{
		name: name, arch: "amd64", width: width, vectors: vectors, ops: ops,
		scalars: strings.Fields("AX BX CX DX SI DI R8 R9 R10 R11 R12 R13 R15"),
		encode:  encodeX86,
		constant: func(g *gen, dst string, word uint32) {
			if !slices.Contains(g.pool, word) {
				g.pool = append(g.pool, word)
			}
			g.emit("broadcast", dst+describe(word), fmt.Sprintf("pool<>+%d(SB)", 4*slices.Index(g.pool, word)))
		},
		rowAddress: func(g *gen, row int, base, stride, stride3, t string) string {
			if row == 4 {
				g.emit("fourAhead", t, base, stride)
			}
			if row >= 4 {
				base = t
			}
			index := []string{"", "(" + stride + "*1)", "(" + stride + "*2)", "(" + stride3 + "*1)"}
			return "(" + base + ")" + index[row%4]
		},
	}
}

// describe returns a comment that shows a constant as the float it may be.
func describe(word uint32) string {
	if x := math.Float32frombits(word); word == 0 || math.Abs(math.Log10(math.Abs(float64(x)))) < 10 {
		return fmt.Sprint(" // ", x)
	}
	return fmt.Sprintf(" // %#x", word)
}

// sumY0 adds up the lanes of Y0.
const sumY0 = "VEXTRACTF128 $1, Y0, X1; VADDPS X1, X0, X0; VHADDPS X0, X0, X0; VHADDPS X0, X0, X0; VMOVSS X0, {0}"

func avx2() *isa {
	isa := x86("AVX2", 8, registers("Y", 16), map[string]string{
		"floor":     "VROUNDPS $9, {1}, {0}",
		"ifLess":    "VCMPPS $17, {2}, {1}, {0}; VBLENDVPS {0}, {3}, {4}, {0}",
		"ifEqual":   "VCMPPS $0, {2}, {1}, {0}; VBLENDVPS {0}, {3}, {4}, {0}",
		"loadFour":  "VBROADCASTF128 {1}, {0}",
		"mergeFour": "VINSERTF128 ${2}, {1}, {0}, {0}",
		"returnSum": sumY0,

		"subInt":     "VPSUBD {2}, {1}, {0}",
		"addHalves":  "VPADDW {2}, {1}, {0}",
		"mulPairs":   "VPMADDWD {2}, {1}, {0}",
		"joinHalves": "VPSLLD $16, {1}, {1}; VPBLENDW $0xaa, {1}, {0}, {0}",
	})
	isa.tiles = []tile{{2, []int{6, 4, 1}}}
	isa.light, isa.heavy = 1, 2
	return isa
}

func avx512() *isa {
	isa := x86("AVX512", 16, registers("Z", 32), map[string]string{
		"floor":         "VRNDSCALEPS $9, {1}, {0}",
		"ifLess":        "VCMPPS $17, {2}, {1}, K1; VBLENDMPS {3}, {4}, K1, {0}",
		"ifEqual":       "VCMPPS $0, {2}, {1}, K1; VBLENDMPS {3}, {4}, K1, {0}",
		"accumulateRow": "VFMADD231PS.BCST {1}, {2}, {0}",
		"returnSum":     "VEXTRACTF32X8 $1, Z0, Y1; VADDPS Y1, Y0, Y0; " + sumY0,
		"fraction":      "VREDUCEPS $9, {1}, {0}",
		"scale":         "VSCALEFPS {2}, {1}, {0}",
		"reciprocal":    "VRCP14PS {1}, {0}",
	})
	isa.tiles = []tile{{1, []int{8, 4, 1}}, {2, []int{8, 4, 1}}, {3, []int{8, 4, 1}}}
	isa.light, isa.heavy = 1, 4
	return isa
}

func avx512BF16() *isa {
	isa := avx512()
	isa.name = "BF16"
	isa.ops["dotPairs"] = "VDPBF16PS {2}, {1}, {0}"
	// The conversion leaves its inputs in separate halves. The permutation at
	// the start of the pool interleaves them.
	isa.ops["pack"] = "VCVTNE2PS2BF16 {1}, {2}, {0}; VMOVUPS pool<>(SB), Z31; VPERMW {0}, Z31, {0}"
	isa.vectors = isa.vectors[:31]
	for i := range uint32(16) {
		isa.pool = append(isa.pool, (16+i)<<16|i)
	}
	return isa
}

func avx512VNNI() *isa {
	isa := avx512()
	isa.name = "VNNI"
	maps.Copy(isa.ops, map[string]string{
		"accumulatePairs": "VPDPWSSD {2}, {1}, {0}",
		"broadcastTwo":    "VPBROADCASTQ {1}, {0}",
		"loadEvenTwice":   "VMOVSLDUP {1}, {0}",
		"loadOddTwice":    "VMOVSHDUP {1}, {0}",
		// This swaps the odd lanes of {0} with the even lanes of {1}, by way of {2}.
		"unzipRows":    "VMOVAPS {0}, {2}; VMOVSLDUP {1}, K2, {0}; VMOVSHDUP {2}, K3, {1}",
		"prepareUnzip": "MOVL $0xaaaa, {0}; KMOVW {0}, K2; KNOTW K2, K3",
		"joinHalves":   "VPSLLD $16, {1}, {1}; VPBLENDMW {1}, {0}, K2, {0}",
		"prepareJoin":  "MOVL $0xaaaaaaaa, {0}; KMOVD {0}, K2",
	})
	return isa
}

// encodeX86 spells out AVX512-BF16 instructions on three Z registers.
func encodeX86(instruction string) string {
	var name string
	var rm, v, reg uint32
	if n, _ := fmt.Sscanf(instruction, "%s Z%d, Z%d, Z%d", &name, &rm, &v, &reg); n < 4 {
		return instruction
	}
	code, ok := map[string]struct{ prefix, opcode uint32 }{"VDPBF16PS": {2, 0x52}, "VCVTNE2PS2BF16": {3, 0x72}}[name]
	if !ok {
		return instruction
	}
	// EVEX.512.0F38.W0, which holds the high bits of register numbers inverted.
	p0 := ^reg>>3&1<<7 | ^rm>>3&3<<5 | ^reg>>4&1<<4 | 2
	p1 := ^v&15<<3 | 4 | code.prefix
	p2 := 0x40 | ^v>>4&1<<3
	modRM := 0xc0 | reg&7<<3 | rm&7
	return fmt.Sprintf("LONG $0x%02x%02x%02x62; WORD $0x%02x%02x // %s", p2, p1, p0, modRM, code.opcode, instruction)
}
