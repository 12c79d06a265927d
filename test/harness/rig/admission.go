package rig

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// webhook serves the handler, and returns how the API server reaches it, and a selector for
// namespaces labelled webhook=true.
func (r *Rig) webhook(
	handler http.HandlerFunc,
) (admissionv1.WebhookClientConfig, *metav1.LabelSelector, []admissionv1.RuleWithOperations) {
	server := httptest.NewTLSServer(handler)
	r.T.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return admissionv1.WebhookClientConfig{
			URL:      &server.URL,
			CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		},
		&metav1.LabelSelector{MatchLabels: map[string]string{"webhook": "true"}},
		[]admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			Rule: admissionv1.Rule{
				APIGroups:   []string{""},
				APIVersions: []string{"v1"},
				Resources:   []string{"secrets", "configmaps"},
			},
		}}
}

// awaitWebhook makes dry runs in the namespace until the webhook has been called.
func (r *Rig) awaitWebhook(namespace string, called *atomic.Bool) {
	r.T.Helper()
	r.Until("the webhook is in force", func() bool {
		_ = r.DryRun().request("POST", namespace).Param("timeout", "1s").Body(build(namespace+"/probe", nil).API(r.Kind)).
			Do(r.Ctx()).Error()
		return called.Load()
	})
}

// HangingWebhook holds each write for 30 s in the namespaces labelled webhook=true, of which the given one must be one.
func (r *Rig) HangingWebhook(namespace string, policy admissionv1.FailurePolicyType) {
	r.T.Helper()
	var called atomic.Bool
	client, selector, rules := r.webhook(func(_ http.ResponseWriter, request *http.Request) {
		called.Store(true)
		_, _ = io.Copy(io.Discard, request.Body)
		<-request.Context().Done()
	})
	_, err := r.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().
		Create(r.Ctx(), &admissionv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: "slow"},
			Webhooks: []admissionv1.ValidatingWebhook{{
				Name:                    "slow.example.com",
				TimeoutSeconds:          new(int32(30)),
				FailurePolicy:           &policy,
				SideEffects:             new(admissionv1.SideEffectClassNone),
				AdmissionReviewVersions: []string{"v1"}, ClientConfig: client, NamespaceSelector: selector, Rules: rules,
			}},
		}, metav1.CreateOptions{})
	r.Must(err)
	r.awaitWebhook(namespace, &called)
}

// MutatingWebhook applies the JSON patch to each write in the namespaces labelled webhook=true, of
// which the given one must be one.
func (r *Rig) MutatingWebhook(namespace, patch string) {
	r.T.Helper()
	var called atomic.Bool
	client, selector, rules := r.webhook(func(w http.ResponseWriter, request *http.Request) {
		called.Store(true)
		var review reviewv1.AdmissionReview
		if json.NewDecoder(request.Body).Decode(&review) == nil {
			review.Response = &reviewv1.AdmissionResponse{
				UID:       review.Request.UID,
				Allowed:   true,
				Patch:     []byte(patch),
				PatchType: new(reviewv1.PatchTypeJSONPatch),
			}
			_ = json.NewEncoder(w).Encode(review)
		}
	})
	_, err := r.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().
		Create(r.Ctx(), &admissionv1.MutatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: "meddler"},
			Webhooks: []admissionv1.MutatingWebhook{{
				Name: "meddler.example.com", SideEffects: new(admissionv1.SideEffectClassNone),
				AdmissionReviewVersions: []string{"v1"}, ClientConfig: client, NamespaceSelector: selector, Rules: rules,
			}},
		}, metav1.CreateOptions{})
	r.Must(err)
	r.awaitWebhook(namespace, &called)
}

// Throttle puts the account in a level of Priority and Fairness that rejects what is beyond its shares.
func (a Account) Throttle(shares int) {
	r := a.rig
	r.T.Helper()
	client := r.Client.CoreV1().RESTClient()
	// Before Kubernetes 1.29 the group has only beta versions, and the shares another name.
	group := "flowcontrol.apiserver.k8s.io/v1"
	field := "lendablePercent: 0, borrowingLimitPercent: 0, nominalConcurrencyShares"
	if client.Get().AbsPath("/apis", group).Do(r.Ctx()).Error() != nil {
		group += "beta2"
		field = "assuredConcurrencyShares"
	}
	create := func(kind, resource, spec string) {
		body := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}", group, kind, a.Name, spec)
		r.Must(client.Post().AbsPath("/apis", group, resource).SetHeader("Content-Type", "application/yaml").
			Body([]byte(body)).Do(r.Ctx()).Error())
	}
	create("PriorityLevelConfiguration", "prioritylevelconfigurations",
		fmt.Sprintf("type: Limited, limited: {%s: %d, limitResponse: {type: Reject}}", field, shares))
	create("FlowSchema", "flowschemas",
		fmt.Sprintf(`matchingPrecedence: 100, priorityLevelConfiguration: {name: %[1]s}, rules: [{
		subjects: [{kind: ServiceAccount, serviceAccount: {namespace: default, name: %[1]s}}],
		resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]}]`,
			a.Name))
	r.Until("the FlowSchema is in force", func() bool {
		schema, _ := client.Get().AbsPath("/apis", group, "flowschemas", a.Name).DoRaw(r.Ctx())
		return containsAll(string(schema), []string{"Dangling", `"False"`})
	})
}
