package rig

import (
	"testing"

	"github.com/wary/wary/internal/base/testenv"
)

// Serve starts a server for a test, which is skipped if the program is not installed.
func Serve(t *testing.T, c Config) Server {
	t.Helper()
	switch c.Kind {
	case MQTT:
		if _, err := Mosquitto("mosquitto"); err != nil {
			testenv.Missing(t, "needs mosquitto, on the PATH or in the environment of WARY_PYTHON")
		}
	case OPCUA:
		testenv.Python(t, "asyncua")
	default:
		testenv.Python(t, "pymodbus", "serial")
	}
	c.Dir = t.TempDir()
	s, err := NewServer(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}
