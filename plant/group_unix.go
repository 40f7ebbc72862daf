//go:build unix

package plant

import (
	"os/exec"
	"syscall"
)

// A group is a process and its descendants. Signalling one that is already
// empty fails, harmlessly.
type group int

func startGroup(cmd *exec.Cmd) (group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	return group(cmd.Process.Pid), nil
}

func (g group) terminate() { syscall.Kill(-int(g), syscall.SIGTERM) }

func (g group) kill() { syscall.Kill(-int(g), syscall.SIGKILL) }
