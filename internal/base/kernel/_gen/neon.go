package main

import (
	"fmt"
	"regexp"
	"strings"
)

func neon() *isa {
	return &isa{
		name: "NEON", arch: "arm64", width: 4,
		vectors: registers("V", 31), // V31 is scratch
		scalars: registers("R", 16), // and so is R16
		tiles:   []tile{{4, []int{4, 1}}},
		light:   2, heavy: 4,
		encode: encodeNEON,
		constant: func(g *gen, dst string, word uint32) {
			g.emit("literal", dst+describe(word), fmt.Sprintf("$0x%08x%08x", word, word))
		},
		rowAddress: func(g *gen, row int, base, stride, _, t string) string {
			if row == 0 {
				g.emit("set", t, base)
			}
			return "(" + t + ")(" + stride + ")" // the load moves t on
		},
		ops: map[string]string{
			"set":            "MOVD {1}, {0}",
			"increase":       "ADD {1}, {0}",
			"decrease":       "SUB {1}, {0}",
			"times4":         "LSL $2, {0}",
			"jumpIfLess":     "CMP {1}, {0}; BLT {2}",
			"jumpUnlessLess": "CMP {1}, {0}; BGE {2}",
			"jumpIfFalse":    "MOVBU {0}, R16; CBZ R16, {1}",
			"countDown":      "SUBS $1, {0}; BNE {1}",
			"alignLoop":      "PCALIGN $16",
			"returnInt":      "MOVD {1}, R16; MOVD R16, {0}",
			"returnSum":      "faddp V0, V0, V0; faddp V0, V0, V0; FMOVS V0, {0}",
			"return":         "RET",

			"load":         "FMOVQ {1}, {0}",
			"loadFour":     "FMOVQ {1}, {0}",
			"store":        "FMOVQ {1}, {0}",
			"broadcast":    "FMOVS {1}, {0}; VDUP {0}.S[0], {0}.S4",
			"broadcastRow": "VLD1R.P {1}, [{0}.S4]",
			"literal":      "VMOVQ {1}, {1}, {0}",
			"copy":         "VMOV {1}.B16, {0}.B16",
			"zero":         "VMOVI $0, {0}.B16",
			"addFrom":      "FMOVQ {1}, V31; fadd {0}, {0}, V31",
			"zipLow":       "VZIP1 {2}.S4, {1}.S4, {0}.S4",
			"zipHigh":      "VZIP2 {2}.S4, {1}.S4, {0}.S4",

			"add":        "fadd {0}, {1}, {2}",
			"sub":        "fsub {0}, {1}, {2}",
			"mul":        "fmul {0}, {1}, {2}",
			"div":        "fdiv {0}, {1}, {2}",
			"sqrt":       "fsqrt {0}, {1}",
			"min":        "fmin {0}, {1}, {2}",
			"max":        "fmax {0}, {1}, {2}",
			"floor":      "frintm {0}, {1}",
			"accumulate": "VFMLA {2}.S4, {1}.S4, {0}.S4",
			"ifLess":     "fcmgt {0}, {2}, {1}; VBSL {4}.B16, {3}.B16, {0}.B16",
			"ifEqual":    "fcmeq {0}, {1}, {2}; VBSL {4}.B16, {3}.B16, {0}.B16",

			"and":        "VAND {2}.B16, {1}.B16, {0}.B16",
			"or":         "VORR {2}.B16, {1}.B16, {0}.B16",
			"xor":        "VEOR {2}.B16, {1}.B16, {0}.B16",
			"addInt":     "VADD {2}.S4, {1}.S4, {0}.S4",
			"mulInt":     "mul {0}, {1}, {2}",
			"shiftLeft":  "VSHL ${2}, {1}.S4, {0}.S4",
			"shiftRight": "VUSHR ${2}, {1}.S4, {0}.S4",
			"toFloat":    "scvtf {0}, {1}",
		},
	}
}

// opcodes are the four-lane instructions that Go's assembler lacks. They are
// written in lower case and in Arm's order, with the result first.
var opcodes = map[string]uint32{
	"fadd": 0x4e20d400, "fsub": 0x4ea0d400, "fmul": 0x6e20dc00, "fdiv": 0x6e20fc00,
	"fmin": 0x4ea0f400, "fmax": 0x4e20f400, "fcmeq": 0x4e20e400, "fcmgt": 0x6ea0e400,
	"fsqrt": 0x6ea1f800, "frintm": 0x4e219800, "scvtf": 0x4e21d800, "faddp": 0x6e20d400,
	"mul": 0x4ea09c00,
}

var vectorRegister = regexp.MustCompile(`\bV(\d+)`)

func encodeNEON(instruction string) string {
	if strings.HasPrefix(instruction, "FMOV") { // which knows the registers as F0, F1, ...
		return vectorRegister.ReplaceAllString(instruction, "F$1")
	}
	var name string
	var d, n, m uint32
	_, _ = fmt.Sscanf(instruction, "%s V%d, V%d, V%d", &name, &d, &n, &m) // m may be absent
	opcode, ok := opcodes[name]
	if !ok {
		return instruction
	}
	return fmt.Sprintf("WORD $0x%08x // %s", opcode|m<<16|n<<5|d, vectorRegister.ReplaceAllString(instruction, "v$1.4s"))
}
