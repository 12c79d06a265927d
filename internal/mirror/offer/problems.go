package offer

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Problems lists what the source's annotations ask for, and its data does not allow.
func (o *Offers) Problems() []problem.Problem {
	source := o.source.Rules.Source
	if !o.source.Rules.Shares() || source.KeyFilter(annotation.Keys).Invalid {
		return nil
	}
	has := func(key string) bool { return o.Content().Has(key) || source.Templates().Makes(key) }
	filter := source.KeyFilter(annotation.Keys)
	leaves := func(key string) bool { return has(key) && filter.Admits(key) }
	problems := problem.NonZero(
		missingKeys(annotation.Keys, filter.Names.UnsortedList(), has),
		missingKeys(annotation.AutoKeyMapping, source.Mapping().Keys(), leaves),
		o.PrivateKeyProblem(),
		o.withheldMetadataProblem(),
		missingKeys(annotation.ConfigMapKeys, source.KeyFilter(annotation.ConfigMapKeys).Names.UnsortedList(), leaves),
	)
	return append(problems, o.templateProblems()...)
}

// templateProblems has the first few, as one missing key can fail a hundred templates.
func (o *Offers) templateProblems() (problems []problem.Problem) {
	const maxProblems = 10
	for _, t := range o.source.Rules.Source.Templates().List {
		if failure, failed := o.body().failures[t.Key]; failed && len(problems) < maxProblems {
			problems = append(problems, failure)
		}
	}
	return problems
}

// MappingProblem is the problem of a direct mirror whose mapping names a key that the offer does not give, or zero.
func (o *Offer) MappingProblem(mapping rules.Mapping) problem.Problem {
	return missingKeys(annotation.KeyMapping, mapping.Keys(), o.Gives)
}

func missingKeys(key annotation.Key, named []string, isGiven func(string) bool) problem.Problem {
	missing := slices.DeleteFunc(named, isGiven)
	if len(missing) == 0 {
		return problem.Problem{}
	}
	return problem.KeyMissing(key, missing)
}

// PrivateKeyProblem is the problem of a source that lists a private key for ConfigMaps, or zero.
func (o *Offers) PrivateKeyProblem() problem.Problem {
	if o.privateKeys().Len() == 0 {
		return problem.Problem{}
	}
	return problem.PrivateKeyRefused(o.privateKeys().UnsortedList())
}

func (o *Offers) withheldMetadataProblem() problem.Problem {
	offers := []*Offer{o.toOwnKind()}
	listsKeys := o.source.Rules.Source.KeyFilter(annotation.ConfigMapKeys).Names != nil
	if o.source.Ref.Kind == object.KindSecret && o.source.Rules.Mirror == nil && listsKeys {
		offers = append(offers, o.toConfigMap())
	}
	refused := sets.New[string]()
	for _, offer := range offers {
		refused.Insert(offer.Labels.refused...)
		refused.Insert(offer.Annotations.refused...)
	}

	switch {
	case refused.Len() == 0:
		return problem.Problem{}
	case o.Content().Len() > maxSearchedKeys:
		return problem.TooManyKeysToSearch(maxSearchedKeys)
	default:
		return problem.MetadataWithheld(refused.UnsortedList())
	}
}
