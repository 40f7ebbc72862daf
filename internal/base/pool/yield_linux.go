package pool

import (
	"runtime"
	"syscall"
)

// Yield lets another goroutine, or another thread, have the core. A thread that
// wakes beside a busy one may otherwise wait a whole time slice.
func Yield() {
	runtime.Gosched()
	syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0)
}
