package plant

import (
	"errors"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// A group is a process and its descendants: a console group, which Ctrl-C does
// not reach, inside a job. The job does not die with its handle, so that the
// plant can still make itself safe if this process is killed.
type group struct {
	pid uint32
	job windows.Handle
}

func startGroup(cmd *exec.Cmd) (group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return group{}, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		windows.CloseHandle(job)
		return group{}, err
	}
	var assignErr error
	err = cmd.Process.WithHandle(func(process uintptr) {
		assignErr = windows.AssignProcessToJobObject(job, windows.Handle(process))
	})
	if err = errors.Join(err, assignErr); err != nil {
		cmd.Process.Kill()
		cmd.Wait()
		windows.CloseHandle(job)
		return group{}, err
	}
	return group{uint32(cmd.Process.Pid), job}, nil
}

func (g group) terminate() { windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, g.pid) }

func (g group) kill() {
	windows.TerminateJobObject(g.job, 1)
	windows.CloseHandle(g.job)
}
