package rundir

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/disk"
)

// TablesFile holds the latest rows that the plant has sent for each table.
const TablesFile = "tables.json"

// A SentTable is rows that a plant sent in place of the problem's.
type SentTable struct {
	Episode int         `json:"episode"` // and step: the row of transitions.csv from which they apply
	Step    int         `json:"step"`
	Columns []string    `json:"columns"`
	Rows    [][]float64 `json:"rows"`
}

// SetTables replaces the sent tables, which are given by name. Nil leaves them.
func (d *Dir) SetTables(tables map[string]SentTable) error {
	if tables == nil {
		return nil
	}
	text, err := json.Marshal(tables)
	if err == nil {
		err = disk.Replace(d.Path(TablesFile), append(text, '\n'))
	}
	if err != nil {
		return unrecorded(err)
	}
	return nil
}

// Tables reads what SetTables wrote last, if anything.
func (d *Dir) Tables() (tables map[string]SentTable, err error) {
	text, err := os.ReadFile(d.Path(TablesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil && json.Unmarshal(text, &tables) != nil {
		err = bad.Input("%s is damaged; delete it to go back to the problem's own tables", d.Path(TablesFile))
	}
	return tables, err
}
