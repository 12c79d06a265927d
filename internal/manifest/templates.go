package manifest

import (
	"cmp"
	"encoding/json"
	"regexp"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/object"
)

// This file has the kinds that make a Secret from a template.

// secretTemplate is the annotation of an Ingress from which cert-manager fills a Certificate's secretTemplate.
const secretTemplate = "cert-manager.io/secret-template" //nolint:gosec // It is a name.

var mentionsAController = regexp.MustCompile(
	"emberstack|" + regexp.QuoteMeta(annotation.ReplicatorPrefix) + "|" + regexp.QuoteMeta(annotation.KubedPrefix))

func (f *Files) addTemplate(root, metadata node, name string) *Object {
	o := f.add(root, metadata, object.KindSecret, name)
	o.Template = root.get("kind").text()
	return o
}

func (f *Files) addIssued(root, template node, name string) *Object {
	o := f.addTemplate(root, template, name)
	o.Type = corev1.SecretTypeTLS
	o.HiddenKeys = []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey, certmanager.CAKey}
	o.MoreKeys = true
	return o
}

func (f *Files) addCertificate(root node) {
	o := f.addIssued(root, root.get("spec", "secretTemplate"), root.get("spec", "secretName").text())
	own := map[string]string{}
	for key, value := range root.get("metadata", "annotations").pairs() {
		own[key.Value] = value.text()
	}
	o.Certificate = certmanager.Shrink("", &cmapi.Certificate{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   o.Ref.Namespace,
			Name:        root.get("metadata", "name").text(),
			Annotations: own,
		},
		Spec: cmapi.CertificateSpec{
			SecretName:     o.Ref.Name,
			SecretTemplate: &cmapi.CertificateSecretTemplate{Annotations: o.Annotations},
		},
	})
}

func (f *Files) addIngress(root node) {
	value := root.get("metadata", "annotations", secretTemplate)
	if value.is(yaml.MappingNode) {
		f.invalid(value.place(), secretTemplate, "the value is a mapping, and Kubernetes takes only text",
			"put the JSON in single quotes")
	}
	if !mentionsAController.MatchString(value.text()) {
		return
	}
	var document yaml.Node
	if !json.Valid([]byte(value.Value)) || yaml.Unmarshal(withoutJSONEscapes([]byte(value.Value)), &document) != nil {
		f.invalid(value.place(), secretTemplate, "the value is not valid JSON", `write {"annotations": {"name": "value"}}`)
		return
	}
	template := node{document.Content[0], root.file}
	template.keys(func(key node) {
		// In a literal block each key has a line of its own. In any other style, line breaks are folded away.
		key.Line += value.Line
		if value.Style != yaml.LiteralStyle {
			key.Line = value.Line
		}
	})
	first := len(f.Objects)
	for _, tls := range root.get("spec", "tls").items() {
		f.addIssued(root, template, tls.get("secretName").text())
	}
	if len(f.Objects) == first {
		f.addIssued(root, template, "")
	}
	f.findStrays(template, f.Objects[first:], `"annotations" in that JSON`)
}

func (f *Files) addSealedSecret(root node) {
	template := root.get("spec", "template")
	o := f.addTemplate(root, template.get("metadata"), root.get("metadata", "name").text())
	o.Type = corev1.SecretType(template.get("type").text())
	o.addKeysOf(root.get("spec", "encryptedData"))
	o.addKeysOf(template.get("data"))
}

func (f *Files) addExternalSecret(root node) {
	template := root.get("spec", "target", "template")
	metadata := template.get("metadata")
	if template.Node == nil {
		// Only then does the operator pass the ExternalSecret's own labels and annotations on.
		metadata = root.get("metadata")
	}
	name := cmp.Or(root.get("spec", "target", "name").text(), root.get("metadata", "name").text())
	o := f.addTemplate(root, metadata, name)
	o.Type = corev1.SecretType(template.get("type").text())
	o.MoreKeys = true
	o.addKeysOf(template.get("data"))
	if o.HiddenKeys == nil {
		for _, entry := range root.get("spec", "data").items() {
			o.HiddenKeys = append(o.HiddenKeys, entry.get("secretKey").text())
		}
	}
}

func (o *Object) addKeysOf(mapping node) {
	for key := range mapping.pairs() {
		o.HiddenKeys = append(o.HiddenKeys, key.Value)
	}
}
