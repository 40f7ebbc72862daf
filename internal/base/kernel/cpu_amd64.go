//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func supported() []*set {
	x86 := &cpu.X86
	if !x86.HasAVX2 || !x86.HasFMA {
		return nil
	}
	avx2 := twins()
	avx2.name, avx2.hasInt16, avx2.int16Pays = "avx2", true, true
	installAVX2(avx2)
	if !x86.HasAVX512F || !x86.HasAVX512DQ || !x86.HasAVX512BW {
		return []*set{avx2}
	}

	avx512 := *avx2 // whose transpose is the faster, and whose int16 kernels serve without VNNI
	avx512.name, avx512.hasBF16, avx512.int16Pays = "avx512", x86.HasAVX512BF16, x86.HasAVX512VNNI
	installAVX512(&avx512)
	if avx512.hasBF16 {
		installBF16(&avx512)
	}
	if x86.HasAVX512VNNI {
		installVNNI(&avx512)
	}
	return []*set{&avx512, avx2}
}
