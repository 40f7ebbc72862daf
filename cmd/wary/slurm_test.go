//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/wary/wary/internal/app/slurm"
	"github.com/wary/wary/internal/base/testenv"
)

const slurmConf = `ClusterName=test
SlurmctldHost=%[1]s(127.0.0.1)
SlurmctldPort=%[3]d
SlurmdPort=%[4]d
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=%[2]s/munge.sock,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MaxArraySize=3
StateSaveLocation=%[2]s/state
SlurmdSpoolDir=%[2]s/spool
SlurmctldPidFile=%[2]s/ctld.pid
SlurmdPidFile=%[2]s/d.pid
NodeName=%[1]s NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes=ALL Default=YES State=UP
`

// startSlurm runs a cluster of one node on loopback until the test ends.
func startSlurm(t *testing.T) {
	for _, name := range []string{"mungekey", "munged", "slurmctld", "slurmd", "sbatch", "scontrol", "squeue", "sinfo", "scancel"} {
		testenv.Program(t, name)
	}
	if os.Geteuid() != 0 {
		testenv.Missing(t, "Slurm's daemons need root")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	name, err := os.Hostname()
	must(err)
	// The daemons listen on the address of the host's name.
	if addresses, _ := net.LookupHost(name); !slices.Contains(addresses, "127.0.0.1") {
		testenv.Missing(t, "the host's name must resolve to 127.0.0.1, to keep Slurm on loopback")
	}
	host, _, _ := strings.Cut(name, ".")

	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	must(os.Mkdir(in("state"), 0o755))
	must(os.Mkdir(in("spool"), 0o755))
	controller, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	node, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	conf := fmt.Appendf(nil, slurmConf, host, dir, controller.Addr().(*net.TCPAddr).Port, node.Addr().(*net.TCPAddr).Port)
	must(controller.Close())
	must(node.Close())
	must(os.WriteFile(in("slurm.conf"), conf, 0o644))
	t.Setenv("SLURM_CONF", in("slurm.conf"))

	daemon := func(name string, args ...string) {
		log, err := os.Create(in(name + ".log"))
		must(err)
		defer log.Close()
		c := exec.Command(name, args...)
		c.Dir, c.Stdout, c.Stderr = dir, log, log
		c.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		must(c.Start())
		t.Cleanup(func() {
			c.Process.Signal(syscall.SIGTERM)
			defer time.AfterFunc(5*time.Second, func() { c.Process.Kill() }).Stop()
			c.Wait()
			if t.Failed() {
				text, _ := os.ReadFile(log.Name())
				t.Logf("%s:\n%s", name, text)
			}
		})
	}
	slurmSays(t, "mungekey", "-c", "-k", in("munge.key"))
	daemon("munged", "-F", "-f", "--key-file="+in("munge.key"), "--socket="+in("munge.sock"), "--pid-file="+in("munge.pid"), "--seed-file="+in("munge.seed"))
	pollUntil(t, "munge", 20*time.Millisecond, func() bool {
		_, err := os.Stat(in("munge.sock"))
		return err == nil
	})
	daemon("slurmctld", "-D")
	daemon("slurmd", "-D")
	pollUntil(t, "an idle node", 100*time.Millisecond, func() bool {
		state, _ := exec.Command("sinfo", "-h", "-o", "%t").Output()
		return string(state) == "idle\n"
	})
	t.Cleanup(func() {
		slurmSays(t, "scancel", "--partition=main")
		drainSlurm(t)
	})
}

func slurmSays(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func drainSlurm(t *testing.T) {
	t.Helper()
	pollUntil(t, "an empty queue", 200*time.Millisecond, func() bool { return slurmSays(t, "squeue", "-h") == "" })
}

func TestSlurm(t *testing.T) {
	startSlurm(t)
	dir := t.TempDir()
	out := filepath.Join(dir, awkwardFolder)
	execute(t, dir, 0, smallSweep("local")...)

	if _, message := execute(t, dir, 1, smallSweep(awkwardFolder, "--slurm", "--sbatch=--partition=nowhere")...); !strings.Contains(message, "nowhere") {
		t.Errorf("sbatch's complaint is missing from %s", message)
	}

	// Holding one of task 0's runs keeps that task alive until it is requeued.
	held := filepath.Join(out, "setting-0", "seed-3")
	if err := os.MkdirAll(held, 0o755); err != nil {
		t.Fatal(err)
	}
	lock := flock.New(filepath.Join(held, ".lock"))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Unlock()

	reply, _ := execute(t, dir, 0, smallSweep(awkwardFolder, "--slurm", "--sbatch=--comment=two words", "--json")...)
	var s slurm.Submission
	if err := json.Unmarshal([]byte(reply), &s); err != nil || s.Tasks != 3 {
		t.Fatalf("got %s(%v), want eight runs in MaxArraySize tasks", reply, err)
	}
	task := s.Array + "_0"
	log := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(s.Logs, name+".log"))
		return string(text)
	}
	pollUntil(t, "task 0's other runs", 50*time.Millisecond, func() bool { return strings.Contains(log("shard-"+task), "Waiting") })
	if got := slurmSays(t, "squeue", "-h", "-j", task, "-o", "%k"); got != "two words" {
		t.Errorf("the job's comment is %q", got)
	}
	slurmSays(t, "scontrol", "requeue", task)
	pollUntil(t, "the requeue", 100*time.Millisecond, func() bool { return slurmSays(t, "squeue", "-h", "-j", task, "-o", "%T") == "PENDING" })
	if got := slurmSays(t, "squeue", "-h", "-j", s.Gather, "-o", "%T"); got != "PENDING" {
		t.Errorf("the gathering job is %q before the array has ended", got)
	}
	lock.Unlock()
	drainSlurm(t)

	sameSweeps(t, out, filepath.Join(dir, "local"))
	if text := log("shard-" + task); strings.Count(text, " of 3: ") != 3 || !strings.Contains(text, "interrupted") {
		t.Errorf("want each of three runs once, around an interruption:\n%s", text)
	}
	if text := log("gather-" + s.Gather); strings.Count(text, "4/4") != 2 {
		t.Errorf("the gathering job printed\n%s", text)
	}
	if _, message := execute(t, dir, 0, smallSweep(awkwardFolder, "--slurm")...); !strings.Contains(message, "No run is left") {
		t.Errorf("a finished sweep gave %s", message)
	}
}

// Several real clusters would need an accounting database, so scripts stand in
// for Slurm here. They answer as sbatch(1) describes.
func TestBothJobsGoToOneClusterAndKeepTheirPython(t *testing.T) {
	dir := t.TempDir()
	for name, script := range map[string]string{
		"scontrol": "echo MaxArraySize = 10",
		"sbatch":   `echo "$@" >>submitted; echo "41;west"`,
		"snake":    "",
		"spy":      `echo "$WARY_PYTHON"`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
	t.Setenv("WARY_PYTHON", "snake")
	reply, _ := execute(t, dir, 0, smallSweep("out", "--slurm", "--sbatch=--clusters=east,west", "--json")...)
	submitted, _ := os.ReadFile(filepath.Join(dir, "submitted"))
	array, gather, _ := strings.Cut(string(submitted), "\n")
	if !strings.Contains(gather, "--clusters=east,west --parsable --dependency=afterany:41 --clusters=west ") || !strings.Contains(reply, `"cluster":"west"`) {
		t.Errorf("wary printed %s after submitting\n%s", reply, submitted)
	}

	args := strings.Fields(array[strings.Index(array, filepath.Join(dir, "out/slurm/job.sh")):])
	args[1] = filepath.Join(dir, "spy")
	job := exec.Command("/bin/sh", args...)
	job.Env = []string{} // as with --export=NONE
	if said, err := job.Output(); err != nil || string(said) != filepath.Join(dir, "snake")+"\n" {
		t.Errorf("the job's WARY_PYTHON is %q: %v", said, err)
	}
}
