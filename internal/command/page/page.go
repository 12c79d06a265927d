// Package page lays out a subcommand's text.
package page

import (
	"bytes"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// Page gathers the text.
type Page struct {
	bytes.Buffer
	Colour bool
}

// Style is an ANSI style.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// StyleOf is the colour for a state.
func StyleOf(state plan.State) Style {
	switch state {
	case plan.InSync:
		return Green
	case plan.NotMirrored, plan.Kept, plan.Filled, plan.Unknown:
		return Yellow
	default:
		return Red
	}
}

// Line joins the parts into one line.
func (p *Page) Line(style Style, parts ...string) {
	text := strings.Join(parts, "")
	if p.Colour && style != Plain {
		text = "\x1b[" + string(style) + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(&p.Buffer, text)
}

// Row is one line of a table.
type Row struct {
	Style Style
	Cells []string
}

// Table aligns first and colours afterwards, as escapes would count as width.
func (p *Page) Table(header []string, rows []Row) {
	rows = append([]Row{{Style: Bold, Cells: header}}, rows...)
	var aligned strings.Builder
	writer := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(writer, strings.Join(row.Cells, "\t"))
	}
	_ = writer.Flush() // A strings.Builder cannot fail.
	for i, text := range strings.Split(aligned.String(), "\n")[:len(rows)] {
		p.Line(rows[i].Style, strings.TrimRight(text, " "))
	}
}

// SourceName names a mirror's source, with its kind if that is not the mirror's.
func SourceName(mirror, source object.Ref) string {
	switch {
	case source.IsZero():
		return "-"
	case source.Kind != mirror.Kind:
		return source.String()
	default:
		return source.Path()
	}
}

// MirrorName names a mirror by its namespace alone, if it has the kind and the name of the object in question.
func MirrorName(mirror, inQuestion object.Ref) string {
	switch {
	case mirror.Kind != inQuestion.Kind:
		return mirror.String()
	case mirror.Name != inQuestion.Name:
		return mirror.Path()
	default:
		return mirror.Place()
	}
}
