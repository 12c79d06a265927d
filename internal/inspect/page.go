package inspect

import (
	"bytes"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
)

// Page gathers a command's text.
type Page struct {
	bytes.Buffer
	Colour bool
}

// tone is an ANSI style.
type tone string

const (
	plain tone = ""
	bold  tone = "1"
	bad   tone = "31"
	good  tone = "32"
	wary  tone = "33"
)

func (p *Page) line(t tone, parts ...string) {
	text := strings.Join(parts, "")
	if p.Colour && t != plain {
		text = "\x1b[" + string(t) + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(&p.Buffer, text)
}

type row struct {
	tone  tone
	cells []string
}

// table aligns first and colours afterwards, as escapes would count as width.
func (p *Page) table(header []string, rows []row) {
	rows = append([]row{{bold, header}}, rows...)
	var aligned strings.Builder
	writer := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, r := range rows {
		_, _ = fmt.Fprintln(writer, strings.Join(r.cells, "\t"))
	}
	_ = writer.Flush() // A strings.Builder cannot fail.
	for i, text := range strings.Split(aligned.String(), "\n")[:len(rows)] {
		p.line(rows[i].tone, strings.TrimRight(text, " "))
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func date(t time.Time) string { return t.UTC().Format(time.DateOnly) }
