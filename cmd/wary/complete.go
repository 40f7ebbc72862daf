package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/app/workload"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/internal/input/task"
)

// addCompletionExamples fills in the help of cobra's own completion command.
func addCompletionExamples(completion *cobra.Command) {
	examples := map[string]string{
		"bash":       "  wary completion bash > ~/.local/share/bash-completion/completions/wary",
		"zsh":        `  wary completion zsh > "${fpath[1]}/_wary"`,
		"fish":       "  wary completion fish > ~/.config/fish/completions/wary.fish",
		"powershell": "  wary completion powershell | Out-String | Invoke-Expression",
	}
	completion.Example = examples["bash"]
	for _, shell := range completion.Commands() {
		shell.Example = examples[shell.Name()]
	}
}

// completeProblem offers the built-in tasks. A shell offers files only when it
// gets nothing else, so the tasks wait for their first letter.
func completeProblem(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || typed == "" {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return startingWith(typed, task.Names()), cobra.ShellCompDirectiveDefault
}

func completeBench(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	switch len(args) {
	case 0:
		return startingWith(typed, []string{"plan", "train"}), cobra.ShellCompDirectiveNoFileComp
	case 1:
		return startingWith(typed, slices.AppendSeq(task.Names(), maps.Keys(workload.Sizes))), cobra.ShellCompDirectiveDefault
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

// completeSetting offers the keys that have a value, or a default, in the
// problem on the command line.
func completeSetting(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var file map[string]any
	for _, name := range args {
		p, err := source.Load(name, nil)
		if err == nil {
			p, err = p.Complete()
		}
		if err == nil && toml.Unmarshal(p.TOML(), &file) == nil {
			break
		}
	}
	delete(file, "format")
	return startingWith(typed, settingKeys("", file)), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func settingKeys(prefix string, table map[string]any) (keys []string) {
	for key, value := range table {
		if inner, ok := value.(map[string]any); ok {
			keys = append(keys, settingKeys(prefix+key+".", inner)...)
		} else if variables, ok := value.([]any); ok && prefix == "" {
			for _, v := range variables {
				variable, _ := v.(map[string]any)
				name, _ := variable["name"].(string)
				delete(variable, "name")
				keys = append(keys, settingKeys(key+"."+name+".", variable)...)
			}
		} else {
			keys = append(keys, prefix+key+"=")
		}
	}
	return keys
}

func startingWith(typed string, words []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(words)), func(w string) bool { return !strings.HasPrefix(w, typed) })
}
