package plan

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// dataTooLarge adds up a mirror before it is built. A mapping can give one large value a thousand names.
func dataTooLarge(source *Content, keys []string, mapping rules.Mapping) rules.Problem {
	var size int64
	for _, key := range keys {
		size += int64(source.size(key)) * int64(len(mapping.Apply(key)))
	}
	if size <= corev1.MaxSecretSize {
		return rules.Problem{}
	}
	return rules.Problem{
		Reason: rules.TooLarge, Cause: fmt.Sprintf("the mirror's data would pass the API server's limit of %d bytes, so it stays as it is", corev1.MaxSecretSize),
		Fix: "map large keys to fewer names, or keep fewer keys of its own",
	}
}

// annotationsTooLarge adds up what a write would leave: the mirror's own annotations, the copied ones, and the marks.
func annotationsTooLarge(d Decision) rules.Problem {
	if d.Action == None {
		return rules.Problem{}
	}
	size := 0
	if d.Current != nil {
		size = int(d.Current.Trimmed)
	}
	for key, value := range d.Desired.Annotations {
		size += len(key) + len(value)
	}
	if size < validation.TotalAnnotationSizeLimitB/2 {
		return rules.Problem{} // The marks are small, so nearly every mirror is spared the exact sum.
	}
	for key, value := range Stamp(d, d.SourceObject.SeenAt).Annotations {
		if old, had := d.Desired.Annotations[key]; had {
			size += len(value) - len(old)
		} else {
			size += len(key) + len(value)
		}
	}
	if size <= validation.TotalAnnotationSizeLimitB {
		return rules.Problem{}
	}
	return rules.Problem{
		Reason: rules.TooLarge, Cause: fmt.Sprintf("the mirror's annotations would pass the API server's limit of %d bytes, so it stays as it is", validation.TotalAnnotationSizeLimitB),
		Fix: "remove some from the mirror, or copy fewer with " + rules.IncludedAnnotations.Name(),
	}
}
