//go:build !linux

package pool

import "runtime"

// Yield lets another goroutine have the core.
func Yield() { runtime.Gosched() }
