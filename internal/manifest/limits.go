package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// MaxDepth limits how deeply a document nests. The largest CRDs take about a quarter of it.
const MaxDepth = 200

// nodeBytes is what a node counts for, beside its text.
const nodeBytes = 32

// limits adds up what one file's aliases stand for, without expanding any.
type limits struct {
	anchorBytes  map[*yaml.Node]int
	aliasedBytes int
}

// excess is a limit that a file passes.
type excess struct {
	line  int
	cause string
}

func newLimits() *limits { return &limits{anchorBytes: map[*yaml.Node]int{}} }

// measure returns the size that the node would have with its aliases expanded.
func (l *limits) measure(n *yaml.Node, depth int) (size int, _ *excess) {
	if depth > MaxDepth {
		return 0, &excess{n.Line, fmt.Sprintf("the document nests more than %d levels deep", MaxDepth)}
	}
	if n.Kind == yaml.AliasNode {
		size, complete := l.anchorBytes[n.Alias]
		if !complete {
			return 0, &excess{n.Line, "an alias is inside its own anchor"}
		}
		l.aliasedBytes += size
		if l.aliasedBytes > MaxFileBytes {
			return 0, &excess{n.Line, fmt.Sprintf("the file's aliases expand to more than %d MiB", MaxFileBytes>>20)}
		}
		return size, nil
	}
	size = nodeBytes + len(n.Value)
	for _, child := range n.Content {
		childSize, excess := l.measure(child, depth+1)
		if excess != nil {
			return 0, excess
		}
		size += childSize
	}
	if n.Anchor != "" {
		l.anchorBytes[n] = size
	}
	return size, nil
}
