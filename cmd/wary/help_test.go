package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/base/kernel"
)

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for queue := []*cobra.Command{rootCommand()}; len(queue) > 0; queue = append(queue[1:], queue[0].Commands()...) {
		c := queue[0]
		if !strings.Contains(c.UsageString(), "Examples:\n  "+c.CommandPath()+" ") {
			t.Errorf("the help of %s has no example of it", c.CommandPath())
		}
		for _, line := range regexp.MustCompile(`(?m)^  wary ([^>|\n]*)`).FindAllStringSubmatch(c.Example, -1) {
			named, rest, err := rootCommand().Find(strings.Fields(line[1]))
			if err == nil {
				err = named.ParseFlags(rest)
			}
			if err == nil {
				err = named.ValidateArgs(named.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", line[0], err)
			}
		}
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	for line, want := range map[string][]string{
		"run pen":                           {"pendulum"},
		"run ":                              nil, // files
		"fit heater h":                      nil,
		"bench ":                            {"plan", "train"},
		"bench plan p":                      {"pendulum", "pets"},
		"run pendulum --set planner.ho":     {"planner.hold=", "planner.horizon="},
		"bench plan heater --set state.T.l": {"state.T.limit="},
		"fit problem.toml log.csv --set setpoint.target": {"setpoint.target.column=", "setpoint.target.repeat=", "setpoint.target.schedule="},
		"run missing.toml --set ":                        nil,
	} {
		out, _ := execute(t, "../../testdata/v1", 0, strings.Split("__completeNoDesc "+line, " ")...)
		if got := strings.Fields(out); !slices.Equal(got[:len(got)-1], want) { // the last word directs the shell
			t.Errorf("wary %s offers %v, want %v", line, got, want)
		}
	}
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		if script, _ := execute(t, "", 0, "completion", shell); !strings.Contains(script, "__complete") {
			t.Errorf("the script for %s does not ask wary for completions", shell)
		}
	}
}

func TestVersionNamesTheKernel(t *testing.T) {
	out, _ := execute(t, "", 0, "--version")
	if !regexp.MustCompile(`^wary version \S+ \(kernel ` + kernel.Name()).MatchString(out) {
		t.Errorf("it prints %q", out)
	}
}
