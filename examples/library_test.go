package examples

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheLibraryPageQuotesCodeThatTestsRun(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(strings.Fields(string(text)), " ")
	}
	tested := read("loop/main.go") + read("plant/main.go") + read("simulator/main.go") + read("search/main.go") + read("../dynamics/example_test.go")
	blocks := regexp.MustCompile("```go (.*?) ```").FindAllStringSubmatch(read("../docs/library.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the page shows no code")
	}
	for _, block := range blocks {
		if !strings.Contains(tested, block[1]) {
			t.Errorf("no example has this code: %s", block[1])
		}
	}
}
