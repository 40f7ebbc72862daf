// Command plc is a simulated PLC that runs an oven, and serves it over Modbus TCP.
// docs/commissioning.md hands it over to wary.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"sync"
	"time"

	"github.com/simonvetter/modbus"

	"github.com/wary/wary/examples/plc/oven"
)

const period = 500 * time.Millisecond // oven.toml's step

func main() {
	listen := flag.String("listen", "127.0.0.1:5020", "serve on `HOST:PORT`")
	logFile := flag.String("log", "oven.csv", "save the log of a past plant test in `FILE`")
	flag.Parse()
	log.SetFlags(0)
	if err := os.WriteFile(*logFile, oven.Log(period.Seconds(), 2000), 0o644); err != nil {
		log.Fatal(err)
	}
	r := &registers{plc: oven.New()}
	server, err := modbus.NewServer(&modbus.ServerConfiguration{URL: "tcp://" + *listen}, r)
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("A simulated oven is on modbus://%s, and its log is in %s.\nEnter withdraws or gives wary's permission. Ctrl-C stops.\n", *listen, *logFile)

	go func() {
		for keys := bufio.NewScanner(os.Stdin); keys.Scan(); {
			r.Lock()
			r.plc.Permit = !r.plc.Permit
			r.Unlock()
		}
	}()
	for range time.Tick(period / oven.Scans) {
		r.Lock()
		before := *r.plc
		r.plc.Scan()
		p := *r.plc
		r.Unlock()
		if p.Remote != before.Remote || p.Counter%(4*oven.Scans) == 0 {
			who := map[bool]string{false: "PLC", true: "wary"}[p.Remote]
			fmt.Printf("%-4s  target %3.0f  T %5.1f  Q %5.1f  permit %t\n", who, p.Target, p.T, p.Power, p.Permit)
		}
	}
}

// registers is the map that the tags of oven.toml name.
type registers struct {
	sync.Mutex
	plc *oven.PLC
}

func (r *registers) HandleInputRegisters(q *modbus.InputRegistersRequest) ([]uint16, error) {
	r.Lock()
	defer r.Unlock()
	p := r.plc
	t := math.Float32bits(float32(p.T))
	return cut([]uint16{uint16(p.Counter), uint16(t >> 16), uint16(t), word(p.Power * 100), word(p.Load * 1000), word(p.Target * 10)}, q.Addr, q.Quantity)
}

func (r *registers) HandleHoldingRegisters(q *modbus.HoldingRegistersRequest) ([]uint16, error) {
	r.Lock()
	defer r.Unlock()
	all := []uint16{word(r.plc.Command * 100), uint16(r.plc.Heartbeat)}
	asked, err := cut(all, q.Addr, q.Quantity)
	if q.IsWrite {
		copy(asked, q.Args)
		r.plc.Command, r.plc.Heartbeat = float64(all[0])/100, int(all[1])
	}
	return asked, err
}

func (r *registers) HandleDiscreteInputs(q *modbus.DiscreteInputsRequest) ([]bool, error) {
	r.Lock()
	defer r.Unlock()
	return cut([]bool{r.plc.Permit}, q.Addr, q.Quantity)
}

func (r *registers) HandleCoils(*modbus.CoilsRequest) ([]bool, error) {
	return nil, modbus.ErrIllegalFunction
}

func word(v float64) uint16 { return uint16(math.Round(v)) }

func cut[T any](table []T, start, count uint16) ([]T, error) {
	if int(start)+int(count) > len(table) {
		return nil, modbus.ErrIllegalDataAddress
	}
	return table[start : start+count], nil
}
