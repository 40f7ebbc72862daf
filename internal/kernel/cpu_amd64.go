//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func supported() (sets []*set) {
	x86 := &cpu.X86
	if !x86.HasAVX2 || !x86.HasFMA {
		return nil
	}
	if x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512BW {
		s := twins()
		s.name = "avx512"
		installAVX512(s)
		if s.hasBF16 = x86.HasAVX512BF16; s.hasBF16 {
			installBF16(s)
		}
		sets = append(sets, s)
	}
	s := twins()
	s.name = "avx2"
	installAVX2(s)
	return append(sets, s)
}
