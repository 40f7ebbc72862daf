//go:build !unix

package lab

import (
	"math"
	"os"
)

// peakBytes is not measured on this system.
func peakBytes(*os.ProcessState) float64 { return math.NaN() }
