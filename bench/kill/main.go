// Command kill sends SIGKILL to wary serve and wary run at random moments, and
// counts the acknowledged transitions that their folders have lost. It needs sh.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/server/drill"
)

const killsPerFolder = 10

func main() {
	kills := flag.Int("kills", 100, "kills of each command")
	seed := flag.Uint64("seed", 1, "seed of the moments")
	lab.Main(func(scratch string) error { return run(scratch, *kills, rand.New(rand.NewPCG(*seed, 0))) })
}

func run(scratch string, kills int, moments *rand.Rand) error {
	wary, err := lab.Build(scratch)
	if err != nil {
		return err
	}
	root, err := os.MkdirTemp("", "wary-kill") // outlasts a failure
	if err != nil {
		return err
	}
	table := lab.NewTable("Command | Kills | Acknowledged transitions | Lost | False or doubled | Folders that resumed | Target | Met")
	failed := false
	for _, c := range []struct {
		name  string
		drill func(*drill.Killer) (drill.Toll, error)
	}{{"serve", (*drill.Killer).Serve}, {"run", (*drill.Killer).Run}} {
		var sum drill.Toll
		folders, resumed := 0, 0
		for left := kills; left > 0; left -= killsPerFolder {
			dir, err := os.MkdirTemp(root, c.name)
			if err != nil {
				return err
			}
			toll, err := c.drill(&drill.Killer{Dir: dir, Kills: min(left, killsPerFolder), Rand: moments, Command: func(args ...string) *exec.Cmd {
				command := exec.Command(wary, args...)
				command.Dir = dir
				return command
			}})
			if folders++; err == nil {
				resumed++
			} else {
				log.Printf("%s: %v", dir, err)
			}
			sum.Acknowledged += toll.Acknowledged
			sum.Lost += toll.Lost
			sum.False += toll.False
		}
		met := sum.Lost+sum.False == 0 && resumed == folders
		table.Row("`%s` | %d | %d | %d | %d | %d of %d | none lost, all resume | %s", c.name, kills, sum.Acknowledged, sum.Lost, sum.False, resumed, folders, lab.Met(met))
		failed = failed || !met
	}
	table.Print()
	if failed {
		return fmt.Errorf("the target is missed; the folders are kept in %s", root)
	}
	return os.RemoveAll(root)
}
