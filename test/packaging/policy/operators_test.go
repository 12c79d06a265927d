//go:build chart

package policy

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	. "github.com/reflector/reflector/test/harness/rig"
)

// operatorKind is a kind through which a user has a Secret annotated.
type operatorKind struct {
	group, kind, resource string
	// body is YAML for all but apiVersion, kind and the name.
	// ANNOTATIONS stands for a map, and JSON for cert-manager's template of it.
	body string
}

const withTemplate = "annotations: {cert-manager.io/secret-template: JSON}}, "

var (
	certificate = operatorKind{
		"cert-manager.io", "Certificate",
		"certificates", "}, spec: {secretName: tls, secretTemplate: {annotations: ANNOTATIONS}}",
	}
	ingress = operatorKind{
		"networking.k8s.io", "Ingress", "ingresses",
		withTemplate + "spec: {tls: [{secretName: tls, hosts: [a.example.com]}], rules: [{host: a.example.com}]}",
	}
	externalSecret = operatorKind{
		"external-secrets.io", "ExternalSecret",
		"externalsecrets", "}, spec: {target: {name: tls, template: {metadata: {annotations: ANNOTATIONS}}}}",
	}
	gateway = operatorKind{
		"gateway.networking.k8s.io", "Gateway",
		"gateways", withTemplate + "spec: {listeners: [{name: a}, {tls: {certificateRefs: [{name: tls}]}}]}",
	}
	widget = operatorKind{
		"example.com", "Widget", "widgets", "}, spec: {output: {name: tls, extra-annotations: ANNOTATIONS}}",
	}
	operatorKinds = []operatorKind{
		certificate, ingress, externalSecret, gateway, widget,
		{"external-secrets.io", "ExternalSecret", "externalsecrets", "annotations: ANNOTATIONS}, spec: {target: {}}"},
		{"bitnami.com", "SealedSecret", "sealedsecrets", "}, spec: {template: {metadata: {annotations: ANNOTATIONS}}}"},
		{"postgresql.cnpg.io", "Cluster", "clusters", "}, spec: {inheritedMetadata: {annotations: ANNOTATIONS}}"},
		{
			"kafka.strimzi.io", "KafkaUser",
			"kafkausers", "}, spec: {template: {secret: {metadata: {annotations: ANNOTATIONS}}}}",
		},
	}
)

const widgetValues = `--set-json=admissionPolicies.extraKinds=[` +
	`{"group": "example.com", "resource": "widgets", "annotations": "spec.output.extra-annotations", "secretName": ` +
	`"spec.output.name"}]`

func inJSON[T string | map[string]string](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// with fills in the annotations that the edits make.
func (k operatorKind) with(edits ...Edit) operatorKind {
	o := &Object{}
	o.Annotations = map[string]string{}
	for _, edit := range edits {
		edit(o)
	}
	annotations := inJSON(o.Annotations)
	return k.replace("ANNOTATIONS", annotations).replace("JSON",
		inJSON(`{"labels": {"a": "b"}, "annotations": `+annotations+"}"))
}

func (k operatorKind) replace(old, text string) operatorKind {
	k.body = strings.Replace(k.body, old, text, 1)
	return k
}

// apply makes or changes the object called name in the namespace team.
func (k operatorKind) apply(user *Rig, name string, dryRun bool, subresources ...string) error {
	body := fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: %q, %s}", k.group, k.kind, name, k.body)
	path := append([]string{"/apis", k.group, "v1/namespaces/team", k.resource, name}, subresources...)
	request := user.Client.CoreV1().RESTClient().Patch(types.ApplyPatchType).AbsPath(path...).Param("fieldManager",
		"test").Param("force", "true")
	if dryRun {
		request.Param("dryRun", "All")
	}
	return request.Body([]byte(body)).Do(user.Ctx()).Error()
}

func (k operatorKind) try(user *Rig, name string) error { return k.apply(user, name, true) }

// define installs a CRD that takes any content.
func (s site) define(k operatorKind) {
	definition := fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: %[1]s.%[2]s, annotations: {api-approved.kubernetes.io: unapproved}},
		spec: {group: %[2]s, scope: Namespaced, names: {plural: %[1]s, kind: %[3]s}, versions: [
			{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		k.resource, k.group, k.kind)
	s.Must(s.Client.CoreV1().RESTClient().Patch(types.ApplyPatchType).
		AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", k.resource+"."+k.group).
		Param("fieldManager", "test").Body([]byte(definition)).Do(s.Ctx()).Error())
	s.Eventually(func() error { return k.with().try(s.Rig, "probe") })
}

func TestAskingAnOperatorToPushIsCheckedAlike(t *testing.T) {
	s := newSite(t, widgetValues)
	for i, k := range operatorKinds {
		if k != ingress {
			s.define(k)
		}
		name := fmt.Sprint("row-", i)
		s.expect(admitted, k.with().try(s.tenant, name), k.kind+" with no annotation")
		s.expect(admitted, k.with(AllowedIn(`t-\d+`), Note("note", `"{{ .a }}"`)).try(s.tenant, name),
			k.kind+" that allows pulls")
		s.expect(PushRule, k.with(Allowed, Annotate("reflection-auto-enabled", " TRUE\t")).try(s.tenant, name),
			k.kind+" that pushes")
		s.expect(PushRule, k.with(Allowed, asConfigMap).try(s.tenant, name), k.kind+" that pushes a ConfigMap")
		s.expect(PushRule, k.with(PushedTo("app")).try(s.tenant, name), k.kind+" that pushes to app")
		s.expect(admitted, k.with(PushedTo("app")).try(s.pair, name), k.kind+" that the pair pushes to app")

		approved := k.with(PushedTo("o.*,app"))
		s.Must(approved.apply(s.Rig, name, false))
		s.expect(admitted, approved.replace("spec: {", "spec: {ingressClassName: other, ").replace("hosts: [",
			"hosts: [b.example.com, ").try(s.tenant, name), k.kind+" with another field")
		s.expect(admitted, k.with(PushedTo("o.*")).try(s.tenant, name), k.kind+" with a shorter list")
		s.expect(PushRule, k.with(PushedTo("o.*,app,default")).try(s.tenant, name), k.kind+" with a longer list")
		s.expect(BlankListRule, k.with(PushedTo("")).try(s.Rig, name), k.kind+" with a blank list")
		if renamed := approved.replace("ame: tls", "ame: registry"); renamed != approved {
			s.expect(PushRule, renamed.try(s.tenant, name), k.kind+" for another Secret")
		}
	}

	t.Log("cert-manager's JSON, in the forms that cert-manager reads")
	const push = `"@reflection-allowed": "true", "@reflection-auto-enabled": "true"`
	for text, want := range map[string]Rule{
		"{\r\n\t\"annotations\" : {" + push + `, "@reflection-auto-namespaces":"team"}, "labels": null}` + "\n": admitted,
		`{"labels": {` + push + `}}`:                        admitted,
		`{"annotations": null, "labels": {"a": "b\u0026"}}`: admitted,
		`not JSON`: admitted,

		`{"ANNOTATIONS": {` + push + `}}`: PushRule,
		`{"annotations": {` + strings.ReplaceAll(push, "@", `reflector.v1.k8s.\u0065mberstack.com/`) + `}}`:         PushRule,
		`{"annotations": {` + strings.ReplaceAll(push, "@", `reflector.v1.k8s.emberstack.com\/`) + `}}`:             PushRule,
		`{"annotations": {` + strings.ReplaceAll(push, "true", `tru\u0065`) + `}}`:                                  PushRule,
		`{"annotations": {` + push + `, "@reflects": "\t"}}`:                                                        PushRule,
		`{"annotations": {` + push + `}, "labels": {"@reflection-auto-namespaces": "team"}}`:                        PushRule,
		`{"annotations": {` + push + `}} {"annotations": {"@reflection-auto-namespaces": "team"}}`:                  PushRule,
		`{"annotations": {"@reflection-auto-namespaces": "team", ` + push + `, "@reflection-auto-namespaces": ""}}`: PushRule,
	} {
		object := ingress.replace("JSON", inJSON(strings.ReplaceAll(text, "@", Prefix)))
		s.expect(want, object.try(s.tenant, "json"), text)
		s.expect(admitted, object.try(s.Rig, "json"), text)
	}
	s.Must(ingress.with().apply(s.tenant, "by-status", false))
	s.expect(PushRule, ingress.with(Pushed).apply(s.tenant, "by-status", true, "status"), "an Ingress's status")

	t.Log("other listeners and certificates, and empty fields")
	approved := gateway.with(Pushed).replace("[{name: tls}]", "[{name: tls}, {name: old}]").replace("{name: a}, ", "")
	s.Must(approved.apply(s.Rig, "listeners", false))
	s.expect(admitted, gateway.with(Pushed).try(s.tenant, "listeners"), "a plain listener more, and a certificate less")
	for _, body := range []string{
		"null", "{annotations: null}", "{annotations: {" + Prefix + "reflection-auto-namespaces: null}}",
	} {
		object := certificate.replace("{annotations: ANNOTATIONS}", body)
		s.expect(admitted, object.try(s.tenant, "null"), body)
	}

	t.Log("what External Secrets has yet to work out")
	s.expect(PushRule, externalSecret.with(Allowed, Annotate("reflection-auto-enabled", "{{ .on }}")).try(s.tenant,
		"templated"), "a templated boolean")
	s.expect(PushRule, externalSecret.with(Pushed, Reflects(`{{ "" }}`)).try(s.tenant, "templated"),
		"a templated reflects")
	s.expect(admitted, externalSecret.with(AllowedIn("{{ .list }}")).try(s.tenant, "templated"),
		"a templated list of pulls")
	for target, want := range map[string]Rule{"Annotations": PushRule, "Data": admitted} {
		object := externalSecret.with().replace("template: {",
			"template: {templateFrom: [{literal: x, target: "+target+"}], ")
		s.expect(want, object.try(s.tenant, "templated"), "templateFrom for "+target)
	}
}

func TestOperatorWritesWhatWasAskedAndCompletesNoOtherPush(t *testing.T) {
	s := newSite(t)
	const manager = "cert-manager-certificates-issuing"
	operator := s.user("cert-manager", mayWrite("secrets")).Acting()

	s.expect(admitted, operator.Apply(manager, true, "team/tls", Value("one"), PushedTo("app"), asConfigMap),
		"it issues, though it may create no ConfigMap")
	s.expect(admitted, operator.Apply(manager, true, "team/tls", Value("one"), PushedTo("app,ops"), asConfigMap),
		"it follows a longer list")
	s.Change("team/tls", Annotate("reflection-excluded-namespaces", "default"))
	s.expect(admitted, operator.Apply(manager, true, "team/tls", Value("two"), PushedTo("app,ops"), asConfigMap),
		"it renews beside another's annotation")

	for i, halves := range [][2]Edit{
		{Annotate("reflection-auto-enabled", "true"), Allowed},
		{Annotate("reflection-allowed-namespaces-selector", "env"), PushedTo("team")},
		{PushedTo("team"), Annotate("reflection-allowed-namespaces", ".*")},
	} {
		key := fmt.Sprint("team/halves-", i)
		s.tenant.Create(key, halves[0])
		err := operator.Apply(manager, true, key, Value("one"), halves[1])
		s.expect(PushRule, err, key)
		require.ErrorContains(t, err, "make the same change on the Secret yourself")
	}
	s.Change("team/halves-0", Allowed)
	s.expect(admitted, operator.Apply(manager, true, "team/halves-0", Value("one"), Allowed),
		"an administrator has made the change")

	s.Must(operator.Apply(manager, true, "team/inert", Reflects("app/db")))
	patch := Manifest(Secret, "team/inert", Pushed)
	asJSON, err := yaml.YAMLToJSON([]byte(patch))
	s.Must(err)
	_, err = s.tenant.Client.CoreV1().Secrets("team").Patch(t.Context(), "inert", types.MergePatchType, asJSON,
		metav1.PatchOptions{FieldManager: manager})
	s.Must(err)
	s.expect(PushRule, operator.Apply(manager, true, "team/inert", Value("one")), "it takes away what kept the push inert")
	s.expect(PushRule, changeAs(operator, "team/inert", Unannotate("reflects")), "the same by an update")
}
