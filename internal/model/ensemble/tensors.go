package ensemble

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/nlpodyssey/safetensors"
)

type number interface{ float32 | float64 | uint64 }

func dtype[T number]() safetensors.DType {
	switch any(T(0)).(type) {
	case float32:
		return safetensors.F32
	case float64:
		return safetensors.F64
	}
	return safetensors.U64
}

// A writer collects a file's tensors.
type writer map[string]safetensors.TensorView

// put adds a tensor, unless it is empty.
func put[T number](w writer, name string, values []T, shape ...int) {
	if len(values) == 0 {
		return
	}
	dims := make([]uint64, len(shape))
	for i, n := range shape {
		dims[i] = uint64(n)
	}
	data, err := binary.Append(nil, binary.LittleEndian, values)
	if err == nil {
		w[name], err = safetensors.NewTensorView(dtype[T](), dims, data)
	}
	if err != nil {
		panic(fmt.Sprintf("ensemble: tensor %s: %v", name, err)) // a wrong shape is a bug here, whatever the input
	}
}

// A reader hands out a file's tensors and remembers the first fault.
type reader struct {
	tensors map[string]*safetensors.TensorInfo
	data    []byte
	err     error
}

func newReader(file []byte) (r *reader, meta map[string]string, err error) {
	size, header, err := safetensors.ReadMetadata(file)
	if err != nil {
		return nil, nil, err
	}
	return &reader{tensors: header.Tensors(), data: file[8+size:]}, header.Metadata(), nil
}

func (r *reader) require(ok bool, name string) bool {
	if !ok && r.err == nil {
		r.err = fmt.Errorf("tensor %q is missing, or has the wrong type, shape or values", name)
	}
	return r.err == nil
}

func finite(v float64) bool   { return math.Abs(v) <= math.MaxFloat64 }
func positive(v float64) bool { return v > 0 && finite(v) }

// get returns a tensor whose values are all valid. A first dimension of -1 may
// be any size, and then the tensor may be absent.
func get[T number](r *reader, name string, valid func(float64) bool, shape ...int) []T {
	t := r.tensors[name]
	if t == nil && shape[0] < 0 || !r.require(t != nil && t.DType == dtype[T]() && len(t.Shape) == len(shape), name) {
		return nil
	}
	for i, n := range shape {
		r.require(n < 0 || t.Shape[i] == uint64(n), name)
	}
	if from, to := t.DataOffsets[0], t.DataOffsets[1]; r.require(from <= to && to <= uint64(len(r.data)), name) {
		values := make([]T, (to-from)/t.DType.Size())
		_, err := binary.Decode(r.data[from:to], binary.LittleEndian, values)
		for _, v := range values {
			r.require(valid == nil || valid(float64(v)), name)
		}
		if r.require(err == nil, name) {
			return values
		}
	}
	return nil
}
