//go:build !purego

package kernel

// Go requires NEON of every arm64 processor.
func supported() []*set {
	s := twins()
	s.name = "neon"
	installNEON(s)
	return []*set{s}
}
