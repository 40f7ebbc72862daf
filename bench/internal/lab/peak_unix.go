//go:build unix

package lab

import (
	"os"
	"runtime"
	"syscall"
)

// peakBytes returns the most memory that a finished process held.
func peakBytes(p *os.ProcessState) float64 {
	peak := float64(p.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak * 1024
}
