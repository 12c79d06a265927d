package wait

import (
	"errors"
	"fmt"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file narrows a wait to one wave, for --wave.

// oneWave is the wave to wait for. The zero oneWave is for all copies.
type oneWave struct {
	number int
	waves  rules.Waves
	worlds map[string]plan.World
}

// newOneWave takes the value of --wave. A source that is missing or has a mistake fails the wait as it would any.
func newOneWave(number int, source *plan.Object, worlds map[string]plan.World) (oneWave, error) {
	if number == 0 || source == nil {
		return oneWave{}, nil
	}
	waves := source.Rules.Source.Waves()
	switch {
	case waves.Invalid != "":
		return oneWave{}, nil
	case waves.Count() == 0:
		return oneWave{}, noWaves(source.Ref)
	case number > waves.Count():
		return oneWave{}, fmt.Errorf("%w: %s has %d, with the rest; give a number up to that",
			errNoSuchWave, source.Ref, waves.Count())
	default:
		return oneWave{number: number, waves: waves, worlds: worlds}, nil
	}
}

var errNoSuchWave = errors.New("there is no such wave")

func noWaves(ref object.Ref) error {
	return fmt.Errorf("%w: --wave is for a source with %s, whose mirrors you may list; leave it out for %s",
		errNoSuchWave, annotation.Waves.Name(), ref)
}

// holds reports whether the object's namespace is in the wave, or may be.
func (o oneWave) holds(ref object.Ref) bool {
	if o.number == 0 {
		return true
	}
	number := o.waves.Of(o.worlds[ref.Cluster].Target.Namespace(ref.Namespace))
	return number == o.number || number == 0
}

// leavesOut picks the source's own mirrors that are in another wave, or that the controller does not wait for either.
// A copy further down a chain goes with its link, whatever its own namespace is.
func (o oneWave) leavesOut(d plan.Decision, source object.Ref) bool {
	return o.number != 0 && d.Source == source && (!o.holds(d.Mirror) || d.CannotBeFilled())
}

// whyEmpty is for a wave that has no mirror, as a pipeline must not take that for a tested one.
func (o oneWave) whyEmpty() plan.Cause {
	return plan.Cause{
		Rule: annotation.Waves.Name(),
		Why:  "no mirror is in " + o.waves.Name(o.number),
		Fix:  "check the selector against the namespaces' labels",
	}
}
