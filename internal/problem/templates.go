package problem

import (
	"fmt"

	"github.com/reflector/reflector/internal/annotation"
)

// This file has the Warnings about templates. Each takes the key that the template makes.

// TemplateConflict takes the other way in which the key comes about.
func TemplateConflict(key, otherWay string) Problem {
	return Problem{
		Reason:     ReasonKeyConflict,
		Annotation: annotation.TemplateFor(key),
		Cause:      "makes the key " + key + ", but " + otherWay,
		Fix:        "give one of the two another name",
	}
}

// TemplateTooLarge takes the limit in bytes.
func TemplateTooLarge(key string, limit int) Problem {
	return Problem{
		Reason:     ReasonTooLarge,
		Annotation: annotation.TemplateFor(key),
		Cause:      fmt.Sprintf("its output would take the mirror past the API server's limit of %d bytes", limit),
		Fix:        "use large keys fewer times",
	}
}

// TemplateNeedsText is for the escape json on bytes that JSON cannot hold.
func TemplateNeedsText(key string) Problem {
	return Invalid(annotation.TemplateFor(key), "a value that it escapes with json is not UTF-8",
		"use base64 for that key")
}

// TemplateMakesPrivateKey is for a template on a ConfigMap that mirrors a Secret.
func TemplateMakesPrivateKey(key string) Problem {
	return Problem{
		Reason:     ReasonPrivateKeyRefused,
		Annotation: annotation.TemplateFor(key),
		Cause:      "makes a private key, which never goes into a ConfigMap",
		Fix:        "make the mirror a Secret",
	}
}

// SourceTemplateFails is for the mirrors of a source that has a Warning with this reason about one of its templates.
// The words name no key, as the template may use keys that the source withholds.
func SourceTemplateFails(reason Reason) Problem {
	return Problem{
		Reason: reason,
		Cause:  "a template of the source cannot be rendered, so the mirror keeps its data",
		Fix:    "see the source's Warning, or ask its owner",
	}
}
