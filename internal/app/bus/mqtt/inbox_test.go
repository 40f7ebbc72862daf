package mqtt

import (
	"errors"
	"testing"
	"time"

	"github.com/wary/wary/internal/app/bus/driver"
)

func inboxFor(t *testing.T, address string, use driver.Use, maxAge time.Duration) *inbox {
	parsed, err := parse(driver.Tag{Address: address, Use: use})
	if err != nil {
		t.Skip(err)
	}
	return newInbox([]tag{parsed}, &driver.Config{Period: time.Second, Fresh: maxAge})
}

func TestWhenAMessageCounts(t *testing.T) {
	for name, c := range map[string]struct {
		use      driver.Use
		maxAge   time.Duration
		retained bool
		want     map[float64]error // by seconds after the message
	}{
		"once":                {driver.Sampled, 0, false, map[float64]error{0.1: nil, 1.1: errStale}},
		"not after a period":  {driver.Sampled, 0, false, map[float64]error{2.1: errStale}},
		"not if retained":     {driver.Sampled, time.Hour, true, map[float64]error{0.1: errRetained}},
		"until max_age":       {driver.Sampled, 2 * time.Second, false, map[float64]error{0.1: nil, 1.1: nil, 2.1: errStale}},
		"a lab's result once": {driver.Sparse, time.Hour, false, map[float64]error{0.1: nil, 1.1: errStale}},
		"a setpoint for ever": {driver.Standing, 0, true, map[float64]error{0.1: nil, 2.1: nil}},
	} {
		in, came, got := inboxFor(t, "T", c.use, c.maxAge), time.Now(), make([]driver.Reading, 1)
		in.receive("T", []byte("3"), c.retained, came)
		for _, age := range []float64{0.1, 1.1, 2.1} {
			if want, ok := c.want[age]; ok {
				in.take(got, came.Add(time.Duration(age*float64(time.Second))), true)
				if got[0].Err != want || want == nil && got[0].Value != 3 {
					t.Errorf("%s: at %g s the reading is %v, want %v", name, age, got[0], want)
				}
			}
		}
	}
}

func TestOnlyAMessageAPeriodSetsThePace(t *testing.T) {
	for interval, want := range map[time.Duration]bool{100: false, 500: false, 950: true, 1100: true, 2000: false} {
		in, first := inboxFor(t, "T", driver.Sampled, 0), time.Now()
		second := first.Add(interval * time.Millisecond)
		in.receive("T", []byte("3"), false, first)
		in.receive("T", []byte("4"), false, second)
		if sample, ok := in.take(make([]driver.Reading, 1), second.Add(time.Millisecond), false); !ok || sample.Paced != want || sample.At != second {
			t.Errorf("messages %d ms apart give %+v", interval, sample)
		}
	}
}

func TestABadMessageReplacesAGoodOne(t *testing.T) {
	for payload, spoils := range map[string]bool{
		`{"v": null}`: true, `{"v": 2, "quality": "Bad"}`: true, `{"v": 2, "Quality": 64}`: true, `{"v": 2, "q": false}`: true,
		`{"v": 2, "quality": 192}`: false, `{"other": null}`: false,
	} {
		in, got := inboxFor(t, "T#v", driver.Sampled, 0), make([]driver.Reading, 1)
		in.receive("T", []byte(`{"v": 1}`), false, time.Now())
		in.receive("T", []byte(payload), false, time.Now())
		if in.take(got, time.Now(), true); errors.Is(got[0].Err, driver.ErrNoValue) != spoils {
			t.Errorf("after %s the reading is %v", payload, got[0])
		}
	}
}

func FuzzPayload(f *testing.F) {
	f.Add("T#a.0.v", []byte(`{"a": [{"v": "1e3", "q": true}]}`))
	f.Add("T", []byte("21,5"))
	f.Fuzz(func(t *testing.T, address string, payload []byte) {
		if _, err := inboxFor(t, address, driver.Sampled, 0).tags[0].find(decode(payload)); err != nil && len(err.Error()) > 2000+10*len(address) {
			t.Errorf("the error has %d bytes", len(err.Error()))
		}
	})
}
