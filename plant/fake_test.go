package plant

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// TestMain lets the test binary stand in for a plant.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "fake" {
		fake(os.Args[2])
		syscall.Exit(0) // os.Exit lingers for a second under the race detector
	}
	os.Exit(m.Run())
}

// fake is a plant whose T is its last action. It misbehaves as its mode says
// when that action is 1, and writes what it hears to a file.
func fake(mode string) {
	if mode == "grandchild" {
		signal.Ignore(syscall.SIGTERM)
		lock := flock.New("lock")
		lock.Lock()
		defer lock.Close()
		fmt.Println("ready")
		time.Sleep(time.Minute)
		return
	}
	heard, _ := os.Create("heard")
	if mode == "stubborn" || mode == "orphan" {
		signal.Ignore(syscall.SIGTERM)
		cmd := exec.Command(os.Args[0], "fake", "grandchild")
		cmd.Stderr = os.Stderr
		cmd.ExtraFiles = inheritable(os.Stdout)
		ready, _ := cmd.StdoutPipe()
		cmd.Start()
		ready.Read(make([]byte, 1))
	}
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		fmt.Fprintln(heard, in.Text())
		var request struct{ Action struct{ Q float64 } }
		json.Unmarshal(in.Bytes(), &request)
		reply := fmt.Sprintf(`{"state": {"T": %v, "spare": 0}, "reward": 2, "note": ""}`, request.Action.Q)
		if request.Action.Q == 1 {
			fmt.Fprintln(os.Stderr, strings.Repeat("chatter\n", 50_000)+"last \x1bwords")
			switch mode {
			case "hang":
				continue
			case "slow":
				for _, err := os.Stat("go"); err != nil; _, err = os.Stat("go") {
					time.Sleep(5 * time.Millisecond)
				}
			case "die", "orphan":
				syscall.Exit(3)
			case "long":
				reply = strings.Repeat("x", 3*maxLine)
			case "twice":
				reply += "\n" + reply
			default:
				reply = mode
			}
		}
		fmt.Print(reply, "\r\n\n")
	}
	fmt.Fprintln(heard, "safe")
	if mode == "stubborn" {
		time.Sleep(time.Minute)
	}
}

// inheritable returns the files where a child can inherit extra ones.
func inheritable(files ...*os.File) []*os.File {
	if runtime.GOOS == "windows" {
		return nil
	}
	return files
}
