//go:build chart

package model

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file restates what the docs say that a mirror holds, for the values that the actions use.

var placeholder = regexp.MustCompile(`\$\(([\w.]+)( \| base64)?\)`)

// render also returns the values that went into the output. It reports false if the template fails.
func render(template string, data Data) (output string, inputs []string, ok bool) {
	ok = !strings.Contains(placeholder.ReplaceAllString(template, ""), "$")
	output = placeholder.ReplaceAllStringFunc(template, func(match string) string {
		parts := placeholder.FindStringSubmatch(match)
		value, has := data[parts[1]]
		ok = ok && has
		inputs = append(inputs, value)
		return pick2(parts[2] == "", value, base64.StdEncoding.EncodeToString([]byte(value)))
	})
	return output, inputs, ok
}

// templatesOf has an object's templates by their keys.
func templatesOf(o *Object) Data {
	templates := Data{}
	for name, template := range o.Annotations {
		if key, isTemplate := strings.CutPrefix(name, Prefix+"reflection-template."); isTemplate {
			templates[key] = template
		}
	}
	return templates
}

func isPrivate(value string) bool { return strings.Contains(value, "PRIVATE KEY") }

// admits reports whether the source's lists let a key out.
func (l link) admits(source *Object, key string) bool {
	return (source.Annotation("reflection-keys") == "" || names(source, "reflection-keys", key)) &&
		(!l.isForPublic(source) || names(source, "reflection-configmap-keys", key) && key != corev1.TLSPrivateKeyKey)
}

// isForPublic reports whether the mirror gets no more than a ConfigMap would.
func (l link) isForPublic(source *Object) bool { return l.public || sharesOnlyConfigMap(source) }

// offer is the part of the source's data, and of its templates' output, that may leave it.
// It reports false if a template fails. The templates of a source that is itself a mirror have filled that source.
func (l link) offer(source *Object) (data Data, ok bool) {
	data = Data{}
	for key, value := range source.Data {
		if l.admits(source, key) && (!l.isForPublic(source) || !isPrivate(value)) {
			data[key] = value
		}
	}
	ok = true
	for key, template := range pick2(pulls(source), nil, templatesOf(source)) {
		output, inputs, rendered := render(template, source.Data)
		_, isTaken := source.Data[key]
		switch {
		case strings.Contains(placeholder.ReplaceAllString(template, ""), "$"):
			ok = false
		case !l.admits(source, key), l.isForPublic(source) && slices.ContainsFunc(inputs, isPrivate):
		case !rendered, isTaken:
			ok = false
		default:
			data[key] = output
		}
	}
	return data, ok
}

func (l link) shared(source *Object) Data {
	data, _ := l.offer(source)
	return data
}

func (l link) mapping(source, mirror *Object) string {
	if l.automatic {
		return source.Annotation("reflection-auto-key-mapping")
	}
	return mirror.Annotation("reflection-key-mapping")
}

// given is what the mirror should hold. It reports false if two keys would have one name, or a template fails.
func (l link) given(source, mirror *Object) (data Data, fits bool) {
	renamed := map[string][]string{}
	for pair := range strings.SplitSeq(l.mapping(source, mirror), ",") {
		from, to, _ := strings.Cut(pair, ":")
		renamed[from] = append(renamed[from], to)
	}
	shared, fits := l.offer(source)
	data = Data{}
	for key, value := range shared {
		for _, name := range pick2(renamed[key] == nil, []string{key}, renamed[key]) {
			fits = fits && data[name] == ""
			data[name] = value
		}
	}
	if l.automatic {
		return data, fits
	}
	for key, template := range templatesOf(mirror) {
		output, _, rendered := render(template, shared)
		fits = fits && rendered && data[key] == ""
		data[key] = output
	}
	return data, fits
}

// written is the part of a mirror's data that is not the mirror's own.
func (l link) written(mirror *Object) Data {
	data := maps.Clone(mirror.Data)
	maps.DeleteFunc(data, func(key, _ string) bool {
		return names(mirror, "reflection-own-keys", key) || !l.automatic && !names(mirror, "reflected-data", key)
	})
	return data
}

// holds reports whether the mirror has the data, and otherwise only keys of its own.
func (l link) holds(mirror *Object, data Data) bool {
	have := Data{}
	maps.Copy(have, l.written(mirror))
	for key := range data {
		have[key] = mirror.Data[key]
	}
	return maps.Equal(have, data)
}

// namesKeyInVain reports whether a list or a mapping names a key that the source does not give.
func (l link) namesKeyInVain(source, mirror *Object) bool {
	named := source.Annotation("reflection-keys") + "," + l.mapping(source, mirror)
	if l.isForPublic(source) {
		named += "," + source.Annotation("reflection-configmap-keys")
	}
	shared := l.shared(source)
	return slices.ContainsFunc(strings.Split(named, ","), func(entry string) bool {
		key, _, _ := strings.Cut(entry, ":")
		return key != "" && shared[key] == ""
	})
}

// wouldBreak reports whether the source's value is broken, and the mirror has something that this may spoil.
func (l link) wouldBreak(source, mirror *Object, given Data) bool {
	losesKey := exists(maps.Keys(l.written(mirror)), func(key string) bool { return given[key] == "" })
	_, hasKey := source.Data[corev1.TLSPrivateKeyKey]
	isPairGood := pick2(hasKey, hasGoodPair, hasGoodCertificate)
	return losesKey && (len(source.Data) == 0 || l.namesKeyInVain(source, mirror)) ||
		hasGoodCertificate(mirror.Data) && source.Data[corev1.TLSCertKey] != "" && !isPairGood(source.Data) ||
		hasLogin(mirror.Data) && given[corev1.DockerConfigJsonKey] != "" && !hasLogin(given) ||
		l.wouldSplitPair(mirror, given)
}

// wouldSplitPair reports whether the mirror has half of its key pair as its own, which the given half does not match.
func (l link) wouldSplitPair(mirror *Object, given Data) bool {
	outcome := Data{}
	maps.Copy(outcome, mirror.Data)
	for key := range l.written(mirror) {
		delete(outcome, key)
	}
	maps.Copy(outcome, given)
	hasBoth := outcome[corev1.TLSCertKey] != "" && outcome[corev1.TLSPrivateKeyKey] != ""
	return hasGoodPair(mirror.Data) && hasBoth && !hasGoodPair(outcome)
}

// typeOf is the type of an automatic mirror that holds the data.
func (l link) typeOf(source *Object, data Data) corev1.SecretType {
	switch {
	case l.public:
		return ""
	case lacksRequiredKey(source.Type, data):
		return corev1.SecretTypeOpaque
	default:
		return source.Type
	}
}

func lacksRequiredKey(t corev1.SecretType, data Data) bool {
	return t == corev1.SecretTypeDockerConfigJson && data[corev1.DockerConfigJsonKey] == ""
}

// stuck reports whether no update can make the mirror hold what the source gives.
func (l link) stuck(source, mirror *Object) bool {
	data, ok := l.given(source, mirror)
	return ok && (mirror.Immutable != nil && !l.holds(mirror, data) || lacksRequiredKey(mirror.Type, data) ||
		l.automatic && mirror.Type != l.typeOf(source, data))
}

// mayNeedReplacing is stuck, also for a held mirror that must give back a key.
func (l link) mayNeedReplacing(source, mirror *Object) bool {
	data, _ := l.given(source, mirror)
	return l.stuck(source, mirror) || mirror.Immutable != nil && !l.holds(mirror, data) ||
		lacksRequiredKey(mirror.Type, data)
}
