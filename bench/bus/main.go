// Command bus runs wary serve against the simulated oven of examples/plc, through
// pymodbus, mosquitto and asyncua on loopback. It needs them in WARY_PYTHON's environment.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/examples/plc/oven"
	"github.com/wary/wary/internal/app/bus/rig"
	"github.com/wary/wary/internal/app/server/drill"
)

// A route is a way to the oven.
type route struct {
	name, kind string
	paced      bool
}

var buses = []route{
	{"Modbus TCP", rig.Modbus, false}, {"Modbus RTU", rig.RTU, false}, {"MQTT, 10 messages a period", rig.MQTT, false},
	{"MQTT, 1 message a period", rig.MQTT, true}, {"OPC UA", rig.OPCUA, false},
}

func main() {
	chosen := lab.Only("tracking", "crashes", "period")
	crashes := flag.Int("crashes", 50, "times to kill each server")
	periods := flag.Int("periods", 5000, "periods of 20 ms to time")
	set := lab.Settings()
	lab.Main(func(scratch string) (err error) {
		b := &bench{dir: scratch, flags: lab.Flags(*set)}
		if b.binary, err = lab.Build(scratch); err == nil && (chosen("tracking") || chosen("crashes")) {
			err = b.fit(slowPeriod)
		}
		if err == nil && chosen("tracking") {
			err = b.tracking()
		}
		if err == nil && chosen("crashes") {
			err = b.crashes(*crashes)
		}
		if err == nil && chosen("period") {
			err = b.period(*periods)
		}
		return err
	})
}

type bench struct {
	dir, binary string
	flags       []string
}

func (b *bench) wary(args ...string) *exec.Cmd {
	c := exec.Command(b.binary, args...)
	c.Dir = b.dir
	return c
}

// fit fits a model to the log of an oven that runs at a period.
func (b *bench) fit(period time.Duration) error {
	if err := errors.Join(
		os.WriteFile(filepath.Join(b.dir, "oven.toml"), rig.Problem, 0o644),
		os.WriteFile(filepath.Join(b.dir, "oven.csv"), oven.Log(period.Seconds(), 1000), 0o644),
	); err != nil {
		return err
	}
	c := b.wary("fit", "oven.toml", "oven.csv", "--out=oven.safetensors", fmt.Sprint("--set=step=", period.Seconds()))
	c.Args = append(c.Args, b.flags...)
	if out, err := c.CombinedOutput(); err != nil {
		return fmt.Errorf("wary fit: %w\n%s", err, out)
	}
	return nil
}

// serve starts wary in auto, with a new folder.
func (b *bench) serve(flags ...string) (s *drill.Server, out string, err error) {
	if out, err = os.MkdirTemp(b.dir, "run"); err != nil {
		return nil, "", err
	}
	c := b.wary("serve", "oven.toml", "--model=oven.safetensors", "--mode=auto", "--out", out)
	c.Args = append(append(c.Args, flags...), b.flags...)
	s, err = drill.Start(c)
	return s, out, err
}

// control has wary run the oven while watch lasts, and audits the record.
func (b *bench) control(via route, period time.Duration, watch func(*rig.Rig, *drill.Server) error, flags ...string) (audit rig.Audit, err error) {
	tags := rig.TagsFor(via.kind)
	dir, err := os.MkdirTemp(b.dir, "server")
	if err != nil {
		return audit, err
	}
	server, err := rig.NewServer(rig.Config{Kind: via.kind, Tags: tags.All(), Dir: dir})
	if err != nil {
		return audit, err
	}
	defer server.Close()
	r := rig.Start(server, tags, period, via.paced)
	s, out, err := b.serve(append(r.Flags(), flags...)...)
	if err != nil {
		return audit, errors.Join(err, r.Stop())
	}
	if _, err = r.Await(rig.Driven); err == nil {
		err = watch(r, s)
	}
	log, stopped := s.Stop()
	if err := errors.Join(err, stopped, r.Stop()); err != nil {
		return audit, fmt.Errorf("%s: %w\n%s", via.name, err, log)
	}
	return r.Audit(out)
}

// together runs n jobs side by side, since they mostly wait for the clock.
func together(n int, job func(i int) error) error {
	var jobs sync.WaitGroup
	errs := make([]error, n)
	for i := range n {
		jobs.Go(func() { errs[i] = job(i) })
	}
	jobs.Wait()
	return errors.Join(errs...)
}

var noRefits = []string{"--workers=1", "--set=learn.retrain_every=0"}
