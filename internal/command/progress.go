package command

import (
	"fmt"
	"io"
	"sync"
)

// progressLine is one line of a terminal, which each new text replaces.
type progressLine struct {
	// terminal is nil if nothing is to be shown.
	terminal io.Writer

	mu    sync.Mutex
	shown string
}

func (p *progressLine) show(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal != nil && text != p.shown {
		p.shown = text
		_, _ = fmt.Fprint(p.terminal, "\r\x1b[K", text)
	}
}

func (p *progressLine) clear() { p.show("") }
