package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/app/server"
	"github.com/wary/wary/internal/base/bad"
)

func init() { commands = append(commands, modeCommand, tuneCommand) }

// remote holds the flags of the commands that operate a running server.
type remote struct {
	url, tokenFile string
	json           bool
}

// command gives c the flags, and returns it.
func (r *remote) command(c *cobra.Command) *cobra.Command {
	f := c.PersistentFlags()
	f.StringVar(&r.url, "url", "", "`URL` of wary serve (default: the one in WARY_URL, or http://127.0.0.1:8080)")
	f.StringVar(&r.tokenFile, "token-file", "", "send the bearer token in `FILE` (default: the one in WARY_TOKEN, if any)")
	f.BoolVar(&r.json, "json", false, "print the server's reply as JSON")
	return c
}

// ask makes a request, and prints its reply.
func ask[Reply any](c *cobra.Command, r *remote, method, path string, body any, show func(Reply) error) error {
	token, err := server.Token(r.tokenFile)
	if err != nil {
		return err
	}
	var reply Reply
	client := server.Client{URL: cmp.Or(r.url, os.Getenv("WARY_URL"), "http://127.0.0.1:8080"), Token: token}
	if err := client.Call(c.Context(), method, path, body, &reply); err != nil {
		return err
	}
	if r.json {
		return printJSON(reply)
	}
	return show(reply)
}

func modeCommand() *cobra.Command {
	var r remote
	return r.command(&cobra.Command{
		Use:   "mode [advise|auto [ACTION...]]",
		Short: "Have a running server advise, or take control",
		Long: `Have a running server advise, or take control: of the named actions, or of them all.
With no arguments, print the modes.`,
		Example:   "  wary mode auto Q\n  wary mode advise",
		ValidArgs: []string{"advise", "auto"},
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 0 {
				return ask(c, &r, http.MethodGet, "/v1/mode", nil, showModes)
			}
			body := map[string]any{"mode": args[0]}
			if len(args) > 1 {
				body["actions"] = args[1:]
			}
			return ask(c, &r, http.MethodPut, "/v1/mode", body, showModes)
		},
	})
}

func showModes(m server.Modes) error {
	for _, name := range slices.Sorted(maps.Keys(m.Actions)) {
		fmt.Fprintf(stdout, "%s: %s\n", name, m.Actions[name])
	}
	if m.Withheld {
		fmt.Fprintln(stdout, "The plant withholds its permission, so wary moves nothing.")
	}
	return nil
}

func tuneCommand() *cobra.Command {
	var r remote
	return r.command(&cobra.Command{
		Use:   "tune [KEY=VALUE...]",
		Short: "Change a running server's reward, limits, setpoints or planner",
		Long: `Change a running server's reward, limits, bounds, setpoints or planner, by the keys of --set.
All of the changes are made between two decisions, or none is. With no arguments, print the settings.`,
		Example: "  wary tune planner.caution=1 setpoint.target.value=50\n  wary tune state.T.limit=default",
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 0 {
				return ask(c, &r, http.MethodGet, "/v1/settings", nil, showSettings)
			}
			body := map[string]string{}
			for _, arg := range args {
				key, value, ok := strings.Cut(arg, "=")
				if !ok {
					return bad.Input("%s: write KEY=VALUE, as in planner.horizon=30", arg)
				}
				body[strings.TrimSpace(key)] = value
			}
			return ask(c, &r, http.MethodPatch, "/v1/settings", body, showChanges)
		},
	})
}

func showSettings(settings map[string]any) error {
	out := json.NewEncoder(stdout)
	out.SetEscapeHTML(false)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprint(stdout, key, " = ")
		if err := out.Encode(settings[key]); err != nil {
			return err
		}
	}
	return nil
}

func showChanges(t server.Tuned) error {
	if len(t.Changes) == 0 {
		fmt.Fprintln(stdout, "The settings already had those values.")
	}
	for _, key := range slices.Sorted(maps.Keys(t.Changes)) {
		fmt.Fprintf(stdout, "%s: %s -> %s\n", key, cmp.Or(t.Changes[key].From, "unset"), cmp.Or(t.Changes[key].To, "unset"))
	}
	return nil
}
