module github.com/wary/wary/internal/kernel/_gen

go 1.26.0
