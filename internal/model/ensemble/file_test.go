package ensemble

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/nlpodyssey/safetensors"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/model/arx"
)

func encode(t testing.TB, m *Model) []byte {
	t.Helper()
	file, err := m.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// furnished returns a tiny model with every optional part.
func furnished(t testing.TB, set ...string) *Model {
	d := spin(1, 1, 8, 6)
	d.Episodes[0].Terminated, d.Episodes[1].Reward[2] = true, math.NaN()
	m := refit(t, rotor(t, append(set, "model.hidden=[3,2]", "model.history=2", "learn.updates=5")...), d, nil, Options{Reward: true, Ending: true})
	m.baseline = arx.Fit(d, m.isAngle)
	m.calibration = slices.Repeat([][]float64{{1.5, 2}}, len(calibrated))
	return m
}

// rewrite returns a file with its tensors and metadata changed.
func rewrite(t testing.TB, file []byte, change func(w writer, meta map[string]string)) []byte {
	t.Helper()
	_, meta, err := newReader(file)
	if err != nil {
		t.Fatal(err)
	}
	tensors, err := safetensors.Deserialize(slices.Clone(file))
	if err != nil {
		t.Fatal(err)
	}
	w := writer{}
	for _, named := range tensors.Tensors() {
		w[named.Name] = named.TensorView
	}
	change(w, meta)
	meta["checksum"] = w.checksum(meta)
	if file, err = safetensors.Serialize(w, meta); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFileRoundTrip(t *testing.T) {
	m, path := furnished(t), filepath.Join(t.TempDir(), "model.safetensors")
	if err := m.Save(path); err != nil {
		t.Fatal(err)
	}
	loaded, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	d := spin(2, 1, 30)
	ask := func(m *Model) []any {
		return []any{
			m.Forecast(pool.New(1), d, []Row{{0, 5}}, 25), m.NewProbe().Novelty(upTo(d, 9)),
			m.Baseline().Forecast(d, 0, 5, 9), m.Training(), m.Sample().Episodes[0], m.Overlap(spin(1, 1, 8)),
		}
	}
	if got, want := ask(loaded), ask(m); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	if !bytes.Equal(encode(t, loaded), encode(t, m)) {
		t.Error("saved again, the file differs")
	}
}

func TestFileHoldsNoCommandOrReward(t *testing.T) {
	file := encode(t, furnished(t, "plant.command=['rig','--token=hunter2']", "reward=271828*omega"))
	if bytes.Contains(file, []byte("hunter2")) || bytes.Contains(file, []byte("271828*")) {
		t.Error("a file that may be shared holds the problem's other settings")
	}
}

func TestLoadNamesTheFault(t *testing.T) {
	file := encode(t, furnished(t))
	set := func(key, value string) []byte {
		return rewrite(t, file, func(_ writer, meta map[string]string) { meta[key] = value })
	}
	for _, c := range []struct {
		file []byte
		want string
	}{
		{nil, "not a model file"},
		{[]byte("time,T,Q\n0,21,0\n1,21.5,30\n"), "not a model file"},
		{file[:len(file)-1], "cut short"},
		{file[:100], "cut short"},
		{set("format", "pt"), "not a wary model"},
		{set("version", "3"), "upgrade wary"},
		{set("version", "one"), "damaged"},
		{slices.Concat(file[:len(file)-64], make([]byte, 64)), "checksum"},
		{bytes.Replace(file, []byte("omega"), []byte("omeg4"), 1), "checksum"},
		{rewrite(t, file, func(w writer, _ map[string]string) { put(w, "delays", []uint64{1}, 1) }), `"delays"`},
		{rewrite(t, file, func(w writer, _ map[string]string) { put(w, "filters", []float64{200}, 1) }), `"filters"`},
		{set("training", "{"), "damaged"},
		{set("problem", ""), "damaged"},
		{rewrite(t, file, func(w writer, _ map[string]string) { delete(w, "layer.1") }), `"layer.1"`},
		{rewrite(t, file, func(w writer, _ map[string]string) { w["layer.1"] = w["layer.0"] }), `"layer.1"`},
		{rewrite(t, file, func(w writer, _ map[string]string) { clear(w["scale"].Data()) }), `"scale"`},
		{rewrite(t, file, func(w writer, _ map[string]string) { clear(w["reward"].Data()) }), `"reward"`},
		{rewrite(t, file, func(w writer, _ map[string]string) {
			binary.LittleEndian.PutUint32(w["layer.2"].Data(), math.Float32bits(float32(math.NaN())))
		}), `"layer.2"`},
	} {
		path := filepath.Join(t.TempDir(), "model")
		if err := os.WriteFile(path, c.file, 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); !bad.IsInput(err) || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// unsigned hides a file's checksum, so that changes to the rest reach the reader.
func unsigned(file []byte) []byte {
	return []byte(strings.NewReplacer(`"checksum"`, `"checksun"`, `"version":"2"`, `"version":"1"`).Replace(string(file)))
}

func TestFileKeepsTheMemory(t *testing.T) {
	d := spin(1, 1, 80)
	for _, memory := range memories {
		m := untrained(t, d, memory)
		for _, file := range [][]byte{encode(t, m), unsigned(encode(t, m))} {
			loaded, err := Decode(file)
			if err != nil {
				t.Fatal(err)
			}
			if w := upTo(d, 70); !slices.Equal(next(loaded, 1, w), next(m, 1, w)) {
				t.Errorf("%v came back as %v, or predicts otherwise", memory, loaded.memory)
			}
		}
	}
}

// FuzzDecode asks that a file is refused or works, in memory that suits its size.
func FuzzDecode(f *testing.F) {
	file := encode(f, furnished(f))
	f.Add(file)
	f.Add(unsigned(file))
	f.Add(unsigned(encode(f, untrained(f, spin(1, 1, 20), memories[len(memories)-1], "model.hidden=[2]"))))
	f.Add([]byte("\xff\xff\xff\x04\x00\x00\x00\x00{}"))
	f.Add(rewrite(f, file, func(_ writer, meta map[string]string) {
		meta["problem"] = strings.Replace(meta["problem"], "[3, 2]", "[3, 2048, 2048, 2048]", 1)
	}))
	r, _, _ := newReader(file)
	for _, name := range slices.Sorted(maps.Keys(r.tensors)) {
		f.Add(rewrite(f, file, func(w writer, _ map[string]string) { delete(w, name) }))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m, err := Decode(file)
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > uint64(4<<20+200*len(file)) {
			t.Fatalf("%d bytes took %d to decode", len(file), after.TotalAlloc-before.TotalAlloc)
		}
		if err != nil {
			return
		}
		w := Window{make([]float64, m.states), make([]float64, m.inputs)}
		next(m, m.Members()-1, w)
		m.NewProbe().Novelty(w)
		if _, err := Decode(encode(t, m)); err != nil {
			t.Fatalf("saved again: %v", err)
		}
	})
}
