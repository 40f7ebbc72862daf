// Package lab is what the benchmarks share: their flags, their tables, the real
// binary, and sweeps.
package lab

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/kernel"
)

// Main reads the flags, runs a benchmark with a temporary folder, and ends with
// a line on the hardware.
func Main(run func(scratch string) error) {
	log.SetFlags(0)
	flag.Parse()
	scratch, err := os.MkdirTemp("", "wary-bench")
	if err != nil {
		log.Fatal(err)
	}
	err = run(scratch)
	os.RemoveAll(scratch)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Measured on %s: %d cores, %s kernels, %s, %s/%s.\n",
		processor(), runtime.GOMAXPROCS(0), kernel.Name(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if key, name, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(name)
		}
	}
	return "an unnamed processor"
}

// Only declares the flag -only. Once the flags are read, chosen says which of
// the parts to run.
func Only(parts ...string) (chosen func(part string) bool) {
	var some []string
	flag.Func("only", "run these parts alone: `NAME,...` of "+strings.Join(parts, ", "), func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			if !slices.Contains(parts, name) {
				return fmt.Errorf("there is no part %q", name)
			}
			some = append(some, name)
		}
		return nil
	})
	return func(part string) bool { return some == nil || slices.Contains(some, part) }
}

// Settings declares the flag -set, which may be repeated.
func Settings() *[]string {
	var set []string
	flag.Func("set", "change a setting: `KEY=VALUE`", func(s string) error { set = append(set, s); return nil })
	return &set
}

// Flags spells settings as the binary takes them.
func Flags(set []string) (args []string) {
	for _, s := range set {
		args = append(args, "--set", s)
	}
	return args
}
