package plan

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// maxFailedMirrors keeps a Failure within what an Event's annotations can hold.
const maxFailedMirrors = 20_000

// Failure is a WriteFailed Warning as data. Its message names only five namespaces,
// so the Event also carries this, from which the commands learn exactly which mirrors fail.
type Failure struct {
	// Message is the cause and the fix, without the namespaces.
	Message string
	// Mirrors has the FailureID of each failing mirror, in order, separated by commas.
	Mirrors string
}

// FailureID stands for a mirror in eight characters, however long its names are.
func FailureID(mirror object.Ref) string {
	sum := sha256.Sum256([]byte(mirror.String()))
	return base64.RawURLEncoding.EncodeToString(sum[:6])
}

// IDs lists the FailureID of each failing mirror.
func (f Failure) IDs() []string { return strings.Split(f.Mirrors, ",") }

func newFailure(shared problem.Problem, statuses []Status) Failure {
	ids := make([]string, len(statuses))
	for i, s := range statuses {
		ids[i] = FailureID(s.Mirror)
	}
	slices.Sort(ids)
	return Failure{Message: shared.Message(), Mirrors: strings.Join(ids[:min(len(ids), maxFailedMirrors)], ",")}
}

// The annotations in which an Event carries a Failure.
const (
	failureMessageKey = annotation.Prefix + "failure"
	failedMirrorsKey  = annotation.Prefix + "failed-mirrors"
)

// Annotations returns the Failure as an Event's annotations. The zero Failure has none.
func (f Failure) Annotations() map[string]string {
	if f == (Failure{}) {
		return nil
	}
	return map[string]string{failureMessageKey: f.Message, failedMirrorsKey: f.Mirrors}
}

// FailureIn reads an Event's annotations. Whoever may make Events in a namespace can have written them.
func FailureIn(annotations map[string]string) Failure {
	return Failure{Message: display.Printable(annotations[failureMessageKey]), Mirrors: annotations[failedMirrorsKey]}
}
