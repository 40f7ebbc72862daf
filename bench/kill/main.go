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

	"github.com/wary/wary/internal/server/drill"
)

const killsPerFolder = 10

func main() {
	kills := flag.Int("kills", 100, "kills of each command")
	seed := flag.Uint64("seed", 1, "seed of the moments")
	flag.Parse()
	if err := run(*kills, rand.New(rand.NewPCG(*seed, 0))); err != nil {
		log.Fatal(err)
	}
}

func run(kills int, moments *rand.Rand) error {
	root, err := os.MkdirTemp("", "wary-kill")
	if err != nil {
		return err
	}
	wary, err := drill.Build(root)
	if err != nil {
		return err
	}
	fmt.Println("| Command | Kills | Acknowledged transitions | Lost | False or doubled | Folders that resumed | Target |\n|---|---|---|---|---|---|---|")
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
		fmt.Printf("| `%s` | %d | %d | %d | %d | %d of %d | none lost, all resume |\n", c.name, kills, sum.Acknowledged, sum.Lost, sum.False, resumed, folders)
		failed = failed || sum.Lost+sum.False > 0 || resumed < folders
	}
	if failed {
		return fmt.Errorf("the target is missed; the folders are kept in %s", root)
	}
	return os.RemoveAll(root)
}
