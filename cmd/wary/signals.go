package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// catchSignals returns a context that ends at the first signal to stop. From a
// second later, another Ctrl-C ends wary at once.
//
// Signals often come in pairs, from timeout(1) or a closing terminal, and the
// repeat must not end wary before the plant has its parting action.
func catchSignals() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, signals...)
	stopping, stop := context.WithCancel(context.Background())
	go func() {
		<-caught
		stop()
		time.Sleep(time.Second)
		signal.Reset(os.Interrupt, syscall.SIGQUIT)
	}()
	return stopping
}

// surviveClosedPipes turns death by SIGPIPE into an error from Write. Ignoring
// the signal would do that too, but a plant's process would inherit it.
func surviveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
