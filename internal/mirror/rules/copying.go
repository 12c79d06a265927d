package rules

import "github.com/reflector/reflector/internal/annotation"

// Copying is which of a source's labels, or annotations, its mirrors get.
type Copying struct {
	enabled  Answer
	included *value
}

// Copying returns the rule for labels, and the rule for annotations.
func (s *Source) Copying() (labels, annotations Copying) {
	large := s.large().values
	labels = Copying{enabled: s.Enabled(annotation.CopyLabels), included: large[annotation.IncludedLabels]}
	annotations = Copying{enabled: s.Enabled(annotation.CopyAnnotations), included: large[annotation.IncludedAnnotations]}
	return labels, annotations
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
