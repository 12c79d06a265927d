package rules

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

// Ruling is an Answer about one namespace, with what it rests on.
type Ruling struct {
	Answer Answer
	// Rule is the annotation that decided. It is empty for a Yes.
	Rule Annotation
	// ByNamespace is set when the Namespace object decided, not just its name,
	// so that the answer is only as fresh as that object.
	ByNamespace bool
}

// all is the AND of its arguments. Of equal refusals it returns the first that
// holds whatever the Namespace object says.
func all(rulings ...Ruling) Ruling {
	result := Ruling{Answer: Yes}
	for _, r := range rulings {
		switch {
		case r.Answer == Yes && result.Answer == Yes:
			result.ByNamespace = result.ByNamespace || r.ByNamespace
		case r.Answer < result.Answer, r.Answer == result.Answer && result.ByNamespace && !r.ByNamespace:
			result = r
		}
	}
	return result
}
