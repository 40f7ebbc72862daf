//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wary/wary/internal/base/testenv"
)

// rigScript writes down its process ID, and what it hears. Its argument is its
// period.
const rigScript = `echo $$ >pid
n=0
while read -r line; do
	echo "$line" >>heard
	case $line in *action*) sleep $1 >/dev/null 2>&1 ;; esac
	n=$((n + 1))
	echo "{\"state\": {\"T\": $((n % 7))}}"
done
echo closed >>heard
`

const rigProblem = `step = 5
reward = "-T"
state = [{name = "T"}]
action = [{name = "Q", range = [0, 100], fallback = 7}]
plant = {command = ["sh", "rig.sh", "0.002"], episode_steps = 3}
planner.kind = "base"
learn.base = {Q = 50}
`

// A rig is wary running rigScript, until something stops it.
type rig struct {
	*testing.T
	*exec.Cmd
	said strings.Builder
}

func newRig(t *testing.T, args ...string) *rig {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{"rig.sh": rigScript, "rig.toml": rigProblem} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	r := &rig{T: t, Cmd: command(t, dir, append([]string{"run", "rig.toml", "--episodes=1000000", "--out=run"}, args...)...)}
	r.Stderr = &r.said
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.Dir, name))
	return string(text)
}

// await returns once the plant has heard so many more requests.
func (r *rig) await(requests int) {
	r.Helper()
	requests += strings.Count(r.read("heard"), "\n")
	pollUntil(r.T, "the plant's steps", 5*time.Millisecond, func() bool {
		heard := r.read("heard")
		if strings.HasSuffix(heard, "closed\n") {
			r.Fatalf("wary stopped too soon: %v\n%s", r.Wait(), &r.said)
		}
		return strings.Count(heard, "\n") >= requests
	})
}

// partsWell checks the exit status, the parting action and the record.
func (r *rig) partsWell(status int) {
	r.Helper()
	if r.Wait(); r.ProcessState.ExitCode() != status {
		r.Errorf("wary ended with %v, want status %d\n%s", r.ProcessState, status, &r.said)
	}
	if heard := r.read("heard"); !strings.HasSuffix(heard, `{"Q": 7}}`+"\nclosed\n") {
		r.Errorf("the plant last heard\n%s", heard[max(0, len(heard)-200):])
	}
	if r.read("run/report.html") == "" || !strings.Contains(r.read("run/transitions.csv"), ",50,") {
		r.Errorf("the record is incomplete\n%s", &r.said)
	}
}

// osPipe returns a pipe that is closed with the test.
func osPipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

// fullPipe returns a pipe whose next write will block.
func fullPipe(t *testing.T) *os.File {
	_, w := osPipe(t)
	w.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
	w.Write(make([]byte, 4<<20))
	return w
}

func TestEverySignalSendsThePartingAction(t *testing.T) {
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sig.String(), func(t *testing.T) {
			r := newRig(t, `--set=plant.command=["sh", "rig.sh", "0.05"]`)
			if signal.Ignored(sig) && sig == syscall.SIGHUP {
				t.Skip("the tests are running under nohup")
			}
			r.must(r.Start())
			r.await(3)
			for range 2 { // as timeout(1) does
				r.Process.Signal(sig)
				time.Sleep(10 * time.Millisecond)
			}
			r.partsWell(0)
		})
	}
}

func TestAClosedPipeSendsThePartingAction(t *testing.T) {
	r := newRig(t)
	reader, writer := osPipe(t)
	r.Stdout, r.Stderr = writer, writer
	r.must(r.Start())
	r.await(3)
	r.must(reader.Close())
	r.partsWell(1)
}

func TestAStalledPipeHoldsUpNothing(t *testing.T) {
	r := newRig(t)
	r.Stdout, r.Stderr = fullPipe(t), fullPipe(t)
	r.must(r.Start())
	r.await(20)
	r.must(r.Process.Signal(syscall.SIGTERM))
	r.partsWell(1) // since results were dropped
}

func TestNohupIsObeyed(t *testing.T) {
	r := newRig(t)
	r.Path, r.Args = testenv.Program(t, "nohup"), append([]string{"nohup"}, r.Args...)
	r.must(r.Start())
	r.await(3)
	r.must(r.Process.Signal(syscall.SIGHUP))
	r.await(20)
	r.must(r.Process.Signal(syscall.SIGTERM))
	r.partsWell(0)
}

func TestAPlantThatIsStoppedWithWaryIsReported(t *testing.T) {
	for _, delay := range []time.Duration{0, 1200 * time.Millisecond} { // before and after wary has stopped waiting for a reply
		t.Run(delay.String(), func(t *testing.T) {
			r := newRig(t, `--set=plant.command=["sh", "rig.sh", "60"]`)
			r.must(r.Start())
			r.await(2)
			plant, err := strconv.Atoi(strings.TrimSpace(r.read("pid")))
			r.must(err)
			r.must(r.Process.Signal(syscall.SIGTERM))
			time.Sleep(delay)
			r.must(syscall.Kill(-plant, syscall.SIGTERM))
			if r.Wait() == nil || !strings.Contains(r.said.String(), "may not have reached the plant") {
				t.Errorf("wary ended with %v, and said\n%s", r.ProcessState, &r.said)
			}
		})
	}
}

func TestTheExampleRigIsMadeSafeOnSIGTERM(t *testing.T) {
	t.Parallel()
	c := exec.CommandContext(t.Context(), testenv.Python(t), "../../examples/rig/rig.py")
	var said strings.Builder
	requests, send := osPipe(t)
	replies, answer := osPipe(t)
	c.Stdin, c.Stdout, c.Stderr = requests, answer, &said
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	answer.Close()
	fmt.Fprintln(send, `{"op": "reset", "seed": 1, "step": 2}`)
	bufio.NewScanner(replies).Scan()
	c.Process.Signal(syscall.SIGTERM)
	if c.Wait() == nil || !strings.Contains(said.String(), "the pump is off") {
		t.Errorf("the rig ended with %v, and said %q", c.ProcessState, &said)
	}
}

// With KillMode=mixed, systemd signals wary alone, as the tests above do.
func TestTheUnitIsValid(t *testing.T) {
	t.Parallel()
	analyze := testenv.Program(t, "systemd-analyze")
	text, err := os.ReadFile("../../examples/rig/wary-rig.service")
	if err != nil || !strings.Contains(string(text), "\nKillMode=mixed\n") {
		t.Fatalf("%v\n%s", err, text)
	}
	unit := filepath.Join(t.TempDir(), "wary-rig.service")
	if err := os.WriteFile(unit, []byte(strings.Replace(string(text), "/usr/local/bin/wary", command(t, "").Path, 1)), 0o644); err != nil {
		t.Fatal(err)
	}
	if said, err := exec.Command(analyze, "verify", unit).CombinedOutput(); err != nil || strings.Contains(string(said), "wary-rig") {
		t.Errorf("%v\n%s", err, said)
	}
}

// The unit's own command is started, stopped and started again, as systemd would.
func TestTheUnitsCommandStopsAndResumes(t *testing.T) {
	r := newRig(t)
	text, err := os.ReadFile("../../examples/rig/wary-rig.service")
	r.must(err)
	_, line, _ := strings.Cut(string(text), "\nExecStart=")
	line, _, _ = strings.Cut(line, "\n")
	args := strings.Fields(strings.NewReplacer("/opt/rig/problem.toml", "rig.toml", "${STATE_DIRECTORY}", "run").Replace(line))[1:]
	r.must(os.Mkdir(filepath.Join(r.Dir, "run"), 0o755)) // StateDirectory
	var kept string
	for range 2 {
		os.Remove(filepath.Join(r.Dir, "heard"))
		r.Cmd = command(t, r.Dir, args...)
		r.Stderr = &r.said
		r.must(r.Start())
		r.await(10)
		r.must(r.Process.Signal(syscall.SIGTERM))
		r.partsWell(0)
		rows := r.read("run/transitions.csv")
		if len(rows) <= len(kept) || !strings.HasPrefix(rows, kept) {
			t.Errorf("the rows went from\n%s\nto\n%s", kept, rows)
		}
		kept = rows
	}
}

func TestServeOutlivesTheReaderOfItsLog(t *testing.T) {
	for _, fate := range []string{"closed", "stalled"} {
		t.Run(fate, func(t *testing.T) {
			r := newRig(t)
			r.Args = []string{r.Path, "serve", "rig.toml", "--out=run", "--listen=127.0.0.1:0", "--set=state.T.range=[0,10]"}
			reader, writer := osPipe(t)
			r.Stderr = writer
			r.must(r.Start())
			var entry struct{ URL string }
			for log := json.NewDecoder(reader); entry.URL == ""; {
				r.must(log.Decode(&entry))
			}
			if fate == "closed" {
				r.must(reader.Close())
			} else {
				go writer.Write(make([]byte, 4<<20))
			}
			client := http.Client{Timeout: time.Minute}
			for step := range 20 { // each change of source is logged
				body := fmt.Sprintf(`{"state": {"T": %d}}`, []int{1, 2, 3, -9999}[step%4])
				reply, err := client.Post(entry.URL+"/v1/step", "", strings.NewReader(body))
				r.must(err)
				if reply.Body.Close(); reply.StatusCode != http.StatusOK {
					t.Fatalf("step %d: %s", step, reply.Status)
				}
			}
			r.must(r.Process.Signal(syscall.SIGTERM))
			if err := r.Wait(); err != nil || r.read("run/report.html") == "" {
				t.Errorf("wary ended with %v, or wrote no report", err)
			}
		})
	}
}
