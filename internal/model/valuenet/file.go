package valuenet

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/nlpodyssey/safetensors"

	"github.com/wary/wary/internal/base/disk"
)

// The file has one tensor: the weights of the policy and then of the critics, each
// laid out as an nn.Net's. Its metadata has the rest as JSON, and a checksum of both.
const format, tensor = "wary-value-1", "weights"

func checksum(description string, weights []byte) string {
	sum := sha256.Sum256(append([]byte(description), weights...))
	return hex.EncodeToString(sum[:])
}

// Save writes the function to a file, whole or not at all.
func (f *Function) Save(path string) error {
	description, err := json.Marshal(f)
	if err != nil {
		return err
	}
	var weights []byte
	for _, net := range f.nets() {
		if weights, err = binary.Append(weights, binary.LittleEndian, net.W); err != nil {
			return err
		}
	}
	view, err := safetensors.NewTensorView(safetensors.F32, []uint64{uint64(len(weights) / 4)}, weights)
	if err != nil {
		return err
	}
	file, err := safetensors.Serialize(map[string]safetensors.TensorView{tensor: view},
		map[string]string{"format": format, "function": string(description), "checksum": checksum(string(description), weights)})
	if err != nil {
		return err
	}
	return disk.Replace(path, file)
}

// Load reads what Save wrote.
func Load(path string) (*Function, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s is not a learned value, or is damaged: %w", path, err)
	}
	return f, nil
}

func decode(file []byte) (*Function, error) {
	size, header, err := safetensors.ReadMetadata(file)
	if err != nil {
		return nil, err
	}
	meta, weights, f := header.Metadata(), file[8+size:], new(Function)
	if meta["format"] != format {
		return nil, fmt.Errorf("its format is %q, not %q", meta["format"], format)
	}
	if meta["checksum"] != checksum(meta["function"], weights) {
		return nil, errors.New("its checksum does not match")
	}
	if err := json.Unmarshal([]byte(meta["function"]), f); err != nil {
		return nil, err
	}
	const widest = 1024
	if len(f.Inputs) == 0 || len(f.Actions) == 0 || len(f.Hidden) != 2 || slices.Min(f.Hidden) < 1 || slices.Max(f.Hidden) > widest ||
		(len(f.Inputs)+f.Hidden[1])*max(len(f.Actions), f.Hidden[0]) > len(weights) {
		return nil, errors.New("its networks have no valid shape")
	}
	f.allocate()
	for _, net := range f.nets() {
		n, err := binary.Decode(weights, binary.LittleEndian, net.W)
		if err != nil {
			return nil, err
		}
		weights = weights[n:]
	}
	return f, nil
}
