package main

import (
	"os/exec"
	"regexp"
	"testing"
)

// underQuota shows its command a CPU quota of one core, in the files of either
// version of cgroups. They are copies, in a mount namespace of the test's own.
const underQuota = `mount -t tmpfs quota /sys/fs/cgroup && cd /sys/fs/cgroup || exit 77
while IFS=: read -r _ controllers path; do
	for dir in ".$path" "$controllers$path" "${controllers:-.}"; do
		case $dir in /*) continue ;; esac
		mkdir -p "$dir"
		echo 100000 100000 >"$dir/cpu.max"
		echo 100000 | tee "$dir/cpu.cfs_quota_us" >"$dir/cpu.cfs_period_us"
	done
done </proc/self/cgroup
exec "$@"`

func TestAQuotaOfOneCoreGetsOneThread(t *testing.T) {
	t.Parallel()
	private := []string{"--map-root-user", "--mount", "sh", "-c", underQuota, "sh"}
	if said, err := exec.Command("unshare", append(private, "true")...).CombinedOutput(); err != nil {
		t.Skipf("needs a mount namespace: %v %s", err, said)
	}
	wary := command(t, "", quickRun("pendulum")...)
	c := exec.CommandContext(t.Context(), "unshare", append(append(private, "env", "-u", "GOMAXPROCS", "GODEBUG=schedtrace=5"), wary.Args...)...)
	said, err := c.CombinedOutput()
	if threads := regexp.MustCompile(`gomaxprocs=\d+`).FindAllString(string(said), -1); err != nil || threads == nil || threads[len(threads)-1] != "gomaxprocs=1" {
		t.Errorf("wary ended with %v, and ran with %v", err, threads)
	}
}
