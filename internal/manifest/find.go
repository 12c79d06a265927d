package manifest

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// find takes a document, or an item of a list. impliedKind is for the items of a list such as a SecretList.
func (f *Files) find(root node, impliedKind string) {
	kind := cmp.Or(root.get("kind").text(), impliedKind)
	first := len(f.Objects)
	group, _, grouped := strings.Cut(root.get("apiVersion").text(), "/")
	// belongs says where our annotations have an effect in this kind.
	belongs := "metadata.annotations"
	f.findMissingSeparator(root)
	switch {
	case f.onlySources, declaresSources(root):
		f.addSources(root)
		return
	case root.is(yaml.SequenceNode), strings.HasSuffix(kind, "List"):
		for _, item := range slices.Concat(root.items(), root.get("items").items()) {
			f.find(item, strings.TrimSuffix(kind, "List"))
		}
		return
	case root.get("kind").encrypted():
		f.skipEncrypted(root)
		return
	case !grouped && slices.Contains(plainKinds, object.Kind(kind)):
		f.addPlain(root, object.Kind(kind))
	case kind == "Certificate" && group == "cert-manager.io":
		f.addCertificate(root)
		belongs = "spec.secretTemplate.annotations"
	case kind == "Ingress":
		f.addIngress(root)
		belongs = `the "annotations" of the JSON in the annotation ` + secretTemplate
	case kind == "SealedSecret":
		f.addSealedSecret(root)
		belongs = "spec.template.metadata.annotations"
	case kind == "ExternalSecret":
		f.addExternalSecret(root)
		belongs = "spec.target.template.metadata.annotations"
	default:
		f.checkKind(root, kind)
		return
	}
	f.findStrays(root, f.Objects[first:], belongs)
}

var (
	plainKinds = []object.Kind{object.KindSecret, object.KindConfigMap, object.KindNamespace}

	wellFormedKind = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
	knownKind      = regexp.MustCompile(
		`(?i)^(secret|configmap|namespace|certificate|ingress|sealedsecret|externalsecret)s?$`)
)

// checkKind reports a document with our annotations that is passed over only as its kind or its apiVersion is wrong.
func (f *Files) checkKind(root node, kind string) {
	if root.get("metadata").Node == nil || wellFormedKind.MatchString(kind) && !knownKind.MatchString(kind) {
		return
	}
	ours := false
	root.keys(func(key node) { ours = ours || strings.HasPrefix(key.Value, annotation.Prefix) })
	if ours {
		named := "the kind " + display.Quote(kind) + " of " + display.Quote(root.get("apiVersion").text())
		f.invalid(root.place(), "", named+" is none that Reflector knows", "check both, and their case")
	}
}

// findMissingSeparator reports two objects in one document, of which only the second would count.
func (f *Files) findMissingSeparator(root node) {
	kinds := 0
	for i := 0; root.is(yaml.MappingNode) && i < len(root.Content); i += 2 {
		if key := root.child(i); key.Value == "kind" {
			kinds++
			if kinds == 2 {
				f.invalid(key.place(), "", "kind is given twice", "put --- between the objects")
			}
		}
	}
}

func (f *Files) skipEncrypted(root node) {
	for key := range root.get("metadata", "annotations").pairs() {
		if annotation.MeantForUs(key.Value) {
			f.encrypted(root.place(), "")
			return
		}
	}
}

// findStrays reports our annotations where they have no effect, as among the labels or at the wrong indentation.
func (f *Files) findStrays(root node, objects []*Object, belongs string) {
	root.keys(func(key node) {
		carries := func(o *Object) bool { return o.lines[key.Value] > 0 }
		if !strings.HasPrefix(key.Value, annotation.Prefix) || slices.ContainsFunc(objects, carries) {
			return
		}
		for _, o := range objects {
			o.HasStrays = true
		}
		f.Findings = append(f.Findings, Finding{Place: key.place(), Level: Mistake, Problem: problem.Problem{
			Reason:     problem.ReasonMisplaced,
			Annotation: annotation.Key(key.Value),
			Cause:      "has no effect here",
			Fix:        "move it to " + belongs,
		}})
	})
}

// add starts an object in the namespace of root, with the labels and annotations under metadata.
func (f *Files) add(root, metadata node, kind object.Kind, name string) *Object {
	namespace := cmp.Or(root.get("metadata", "namespace").text(), f.namespace)
	o := &Object{
		Place:       root.place(),
		Ref:         object.Ref{Kind: kind, Namespace: namespace, Name: name},
		Labels:      map[string]string{},
		Annotations: map[string]string{},
		lines:       map[string]int{},
	}
	for key, value := range metadata.get("labels").pairs() {
		o.Labels[key.Value] = value.text()
	}
	annotations := metadata.get("annotations")
	isList := annotations.is(yaml.SequenceNode) && len(annotations.Content) > 0
	isText := annotations.text() != "" && !annotations.encrypted()
	if isList || isText {
		f.invalid(annotations.place(), "", "the annotations are not a mapping",
			`write each as name: "value", with a space after the colon and no dash`)
	}
	for key, value := range annotations.pairs() {
		o.Annotations[key.Value] = value.text()
		if annotation.MeantForUs(key.Value) {
			o.lines[key.Value] = key.Line
			f.checkValue(o, key, value)
		}
	}
	f.findRepeats(annotations, annotation.MeantForUs)
	f.Objects = append(f.Objects, o)
	return o
}

func (f *Files) checkValue(o *Object, key, value node) {
	a := annotation.Key(key.Value)
	what := value.notText()
	switch {
	case value.encrypted():
		f.encrypted(key.place(), a)
		delete(o.Annotations, key.Value)
		o.Unreadable = append(o.Unreadable, key.Value)
	case what != "" && value.is(yaml.ScalarNode):
		f.invalid(key.place(), a, value.Value+" without quotes is "+what+", and Kubernetes takes only text",
			"write "+display.Quote(value.Value))
	case what != "":
		f.invalid(key.place(), a, "the value is "+what+", and Kubernetes takes only text", `write it in quotes, as in "a,b"`)
		// Blank would mean every namespace, and draw a note that misleads.
		delete(o.Annotations, key.Value)
		o.Unreadable = append(o.Unreadable, key.Value)
	}
}

// findRepeats reports the keys that matter and are written twice.
func (f *Files) findRepeats(mapping node, matters func(key string) bool) {
	seen := map[string]bool{}
	for i := 0; mapping.is(yaml.MappingNode) && i < len(mapping.Content); i += 2 {
		key := mapping.child(i)
		if seen[strings.TrimPrefix(key.Value, annotation.Prefix)] {
			f.invalid(key.place(), annotation.Key(key.Value), "is given twice", "keep one")
		}
		seen[strings.TrimPrefix(key.Value, annotation.Prefix)] = matters(key.Value)
	}
}

func (f *Files) addPlain(root node, kind object.Kind) {
	o := f.add(root, root.get("metadata"), kind, root.get("metadata", "name").text())
	o.Immutable = root.get("immutable").text() == "true"
	o.Content.Text = map[string]string{}
	o.Content.Bytes = map[string][]byte{}
	switch kind {
	case object.KindSecret:
		o.Type = corev1.SecretType(root.get("type").text())
		o.addData(root.get("data"), o.addBase64)
		o.addData(root.get("stringData"), func(key, value string) { o.Content.Bytes[key] = []byte(value) })
	case object.KindConfigMap:
		o.addData(root.get("data"), func(key, value string) { o.Content.Text[key] = value })
		o.addData(root.get("binaryData"), o.addBase64)
	default:
		o.Ref.Namespace = ""
	}
	if root.get("type").encrypted() {
		o.Type = ""
	}
	// Something else fills an object that is declared without data.
	o.MoreKeys = len(o.Content.Text)+len(o.Content.Bytes)+len(o.HiddenKeys) == 0
}

func (o *Object) addData(data node, add func(key, value string)) {
	for key, value := range data.pairs() {
		if value.encrypted() {
			o.HiddenKeys = append(o.HiddenKeys, key.Value)
		} else {
			add(key.Value, value.text())
		}
	}
}

// addBase64 takes anything else for a placeholder that some tool fills in.
func (o *Object) addBase64(key, value string) {
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
		o.Content.Bytes[key] = decoded
	} else {
		o.HiddenKeys = append(o.HiddenKeys, key)
	}
}
