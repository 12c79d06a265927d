//go:build chart

package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file draws the annotations that the actions write. Some of them are mistakes.

var (
	lists        = []string{"n-1,n-5", "n-2,n-3", "n-[0-25]", `n-\d`, `n-\d`, "n-4,*"}
	tenantsLists = []string{"t-1", "t-1", "t-1,n-2", ".-1"}
	selectors    = []string{"", "", "env=a", "env=b"}
	// mappings include ones under which two keys have one name, unless a filter drops one of them.
	mappings = []string{"", "", "", "value:renamed", "value:one,value:two", "private:value"}
)

func pick2[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func disown(o *Object) {
	maps.DeleteFunc(o.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, Prefix) })
}

func together(edits ...Edit) Edit {
	return func(o *Object) {
		for _, edit := range edits {
			edit(o)
		}
	}
}

// optional sets an annotation, or removes it for an empty value.
func optional(name, value string) Edit {
	return pick2(value == "", Unannotate(name), Annotate(name, value))
}

// rarely gives one of the values once in so many times, and otherwise an empty one.
func (r *run) rarely(times int, values ...string) string {
	return pick2(r.IntN(times) == 0, pick(r, values...), "")
}

func setKey(key, value string) Edit {
	return func(o *Object) {
		data := Data{}
		maps.Copy(data, o.Data)
		data[key] = value
		o.Data = data
	}
}

// addOwnKey changes only a mirror.
func (r *run) addOwnKey(listed bool) Edit {
	edit := together(setKey(ownKey, r.token("own")), Label(theirLabel, fmt.Sprint(r.actions)),
		optional("reflection-own-keys", pick2(listed, ownKey, "")))
	return func(o *Object) {
		if pulls(o) {
			edit(o)
		}
	}
}

func (r *run) anyType() Edit {
	return Type(pick(r, corev1.SecretTypeOpaque, corev1.SecretTypeOpaque, corev1.SecretTypeDockerConfigJson,
		"example.com/other"))
}

func (r *run) anyRules(lists []string) Edit {
	list := pick(r, lists...)
	selector := pick(r, selectors...)
	if r.IntN(2) == 0 && selector != "" {
		list = ""
	}
	return together(PushedTo(list), Annotate("reflection-allowed-namespaces-selector", selector))
}

func (r *run) anyStub() Edit {
	return together(
		Annotate("reflection-key-mapping", pick(r, mappings...)),
		optional("reflection-template.conf", r.rarely(3, "c:$(value | base64)", "c:$(private)", "c:$(url)")))
}

func (r *run) anyConsent(kind Kind) Edit {
	keys := pick(r, "", "", "value", "value", "value,private", "private", "value,url", "tls.crt", "tls.crt,tls.key")
	return optional("reflection-configmap-keys", pick2(kind == Secret, keys, ""))
}

// features returns an edit for each, which may turn it on or off.
func (r *run) features(kind Kind) []Edit {
	ofSecret := func(name, value string) Edit { return optional(name, pick2(kind == Secret, value, "")) }
	waves := r.rarely(2, "env=a", "env=a", "env=a", "env=a;env=b", "env=b;env=a")
	return []Edit{
		optional("reflection-clusters", r.rarely(2, "east", "east", "east", "east", "east", "typo")),
		optional("reflection-keep-on-delete", r.rarely(3, "true")),
		optional("reflection-annotations", r.rarely(3, "true")),
		optional("reflection-template.url", r.rarely(3, "u:$(value)", "u:$(value):$(private | base64)")),
		optional("reflection-keys", r.rarely(4, "value", "url", "value,tls.crt", "private,"+corev1.DockerConfigJsonKey)),
		withWaves(waves),
		optional("reflection-paused", r.rarely(8, "true")),
		r.anyConsent(kind),
		ofSecret("reflection-auto-configmap", r.rarely(2, r.anyName())),
		ofSecret("reflection-service-accounts", pick(r, "", "default", "default,builder", "b.*")),
	}
}

func (r *run) anyTidyRules(kind Kind) Edit {
	return together(
		disown,
		PushedTo(pick(r, `n-\d`, `n-\d`, `n-\d`, "n-1,n-2,n-5")),
		withWaves(pick(r, "", "env=a", "env=a", "env=a;env=b")),
		optional("reflection-clusters", r.rarely(2, "east")),
		optional("reflection-template.url", r.rarely(3, "u:$(value)")),
		optional("reflection-service-accounts", pick2(kind == Secret, r.rarely(2, "default"), "")))
}

func withWaves(waves string) Edit {
	wait := pick2(waves == "", "", waveWait.String())
	return together(optional("reflection-waves", waves), optional("reflection-wave-wait", wait))
}

func (r *run) anyFeatures(kind Kind) Edit { return together(r.features(kind)...) }

func (r *run) anyExtra(kind Kind) Edit {
	return pick(r, slices.Concat(r.features(kind), []Edit{
		Annotate("reflection-allowed", pick(r, "true", "false", "yes")),
		Annotate("reflection-auto-enabled", pick(r, "true", "")),
		Annotate("reflection-auto-namespaces", pick(r, "", pick(r, lists...))),
		Annotate("reflection-auto-namespaces-selector", pick(r, selectors...)),
		Annotate("reflection-excluded-namespaces", pick(r, "", "n-2", "n-[13]")),
		Annotate("reflection-name-override", pick(r, "", r.anyName())),
		Annotate("reflection-auto-key-mapping", pick(r, mappings...)),
		Annotate("reflection-keys", pick(r, "value", "value,private", "valeu")),
		Annotate("reflection-paused", pick(r, "true", "false", "soon")),
		withWaves("env in"),
		Annotate("reflection-template.url", pick(r, "u:$(absent)", "u:$(value")),
		optional("reflection-skip-checks", r.rarely(4, "true")),
		Note("example.com/unrelated", fmt.Sprint(r.actions)),
	})...)
}
