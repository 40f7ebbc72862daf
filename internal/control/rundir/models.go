package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/wary/wary/internal/base/bad"
)

// An Index is models/index.json: the models that a run keeps, and their scores.
type Index struct {
	InUse    int `json:"in_use"`
	Proposed int `json:"proposed,omitempty"`
	ChosenAt int `json:"chosen_at,omitempty"` // transitions of the run when the user last chose a model

	Models    []Model `json:"models"`
	Forecasts []Score `json:"forecasts"` // of whichever model was in use
}

// A Model is described as in wary.KeptModel.
type Model struct {
	Number   int       `json:"number"`
	Time     time.Time `json:"time"`
	Origin   string    `json:"origin"`
	Step     int       `json:"step"`
	Rows     int       `json:"rows"`
	Finding  string    `json:"finding,omitempty"`
	Scores   []Score   `json:"scores"`
	Root     int       `json:"root,omitempty"` // the model from elsewhere that it is, or descends from
	Checksum uint32    `json:"checksum"`       // CRC-32 of its file
}

// A Score has the fields of a wary.Score, and converts to one.
type Score struct {
	State     string  `json:"state"`
	Ahead     int     `json:"ahead"`
	Count     int     `json:"count"`
	RMSE      float64 `json:"rmse"`
	Bias      float64 `json:"bias"`
	Unchanged float64 `json:"unchanged"`
}

// KeptFile names the file of a kept model.
func KeptFile(number int) string { return fmt.Sprintf("%s/%d.safetensors", ModelsDir, number) }

// ReadModels reads a run's index, even while it is running. It is empty if there is none.
func ReadModels(dir string) (index Index, err error) {
	path := filepath.Join(dir, IndexFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return index, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &index)
	}
	if err != nil {
		return Index{}, bad.Input("%s: %w", path, err)
	}
	return index, nil
}

// SetModels saves the index, and then deletes the kept models that it does not list.
// It may be called while another goroutine records.
func (d *Dir) SetModels(index Index) error {
	text, err := json.Marshal(index)
	if err == nil {
		err = d.Replace(IndexFile, append(text, '\n'))
	}
	if err != nil {
		return err
	}
	names, _ := fs.Glob(os.DirFS(d.path), ModelsDir+"/*.safetensors")
	for _, name := range names {
		var number int
		_, _ = fmt.Sscanf(name, ModelsDir+"/%d", &number)
		if name == KeptFile(number) && number < index.newest() && !slices.ContainsFunc(index.Models, func(m Model) bool { return m.Number == number }) {
			os.Remove(d.Path(name)) // if a reader holds it, the next call does
		}
	}
	return nil
}

func (index *Index) newest() (number int) {
	for _, m := range index.Models {
		number = max(number, m.Number)
	}
	return number
}
