package rules

// Copying is which of a source's labels, or annotations, its mirrors get.
type Copying struct {
	enabled  Answer
	included *list
}

func (p *parser) copying(enable, include Annotation) Copying {
	c := Copying{p.boolean(enable), p.restriction(include, suspectPattern)}
	if include.In(p.annotations) != "" && enable.In(p.annotations) == "" {
		p.report(InvalidAnnotation, include, "has no effect alone", `add `+enable.Name()+`: "true"`)
	}
	return c
}

// Off reports whether nothing is copied.
func (c Copying) Off() bool { return c.enabled == No }

// Copies tests a key.
func (c Copying) Copies(key string) Answer {
	switch {
	case c.Off() || reserved(key):
		return No
	case c.included == nil:
		return c.enabled
	default:
		return min(c.enabled, c.included.matches(key))
	}
}
