package rules

import "github.com/reflector/reflector/internal/annotation"

// Answer is the result of a test. Unknown grants nothing and removes nothing.
type Answer uint8

// The order makes min a three-valued AND, and max a three-valued OR.
const (
	No Answer = iota
	Unknown
	Yes
)

// AnswerOf lifts a certain result.
func AnswerOf(b bool) Answer {
	if b {
		return Yes
	}
	return No
}

// Not swaps Yes and No.
func (a Answer) Not() Answer { return Yes - a }

func (a Answer) String() string { return [...]string{"no", "unknown", "yes"}[a] }

// Permission is a source's Answer about one namespace, with what that rests on.
type Permission struct {
	Answer Answer
	// Rule is the annotation that decided. Rule is empty for a Yes.
	Rule annotation.Key
	// ByNamespace is set when the namespace's labels or annotations decided, and
	// not just its name. The answer is then only as fresh as our copy of the Namespace.
	ByNamespace bool
}

// isFinalNo reports whether the permission is a refusal that no other rule could improve on.
func (p Permission) isFinalNo() bool { return p.Answer == No && !p.ByNamespace }

// unlessInvalid is Yes, or Unknown for an annotation that cannot be read.
func unlessInvalid(key annotation.Key, invalid bool) Permission {
	if invalid {
		return Permission{Answer: Unknown, Rule: key}
	}
	return Permission{Answer: Yes}
}

// all is the AND of its arguments. Of several equal refusals, it prefers one that
// is not ByNamespace, as such a refusal needs no live read of the Namespace.
func all(permissions ...Permission) Permission {
	result := Permission{Answer: Yes}
	for _, p := range permissions {
		switch {
		case p.Answer == Yes && result.Answer == Yes:
			result.ByNamespace = result.ByNamespace || p.ByNamespace
		case p.Answer < result.Answer, p.Answer == result.Answer && result.ByNamespace && !p.ByNamespace:
			result = p
		}
	}
	return result
}
