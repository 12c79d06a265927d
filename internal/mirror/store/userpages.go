package store

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// This file has the requests for pods, and for the other kinds that can use a mirror.

// EachUser lists one of the usage.Kinds in a namespace, or in metav1.NamespaceAll. It holds one page at a time.
func (s *Store) EachUser(ctx context.Context, kind object.Kind, namespace string, visit func(*usage.User)) (err error) {
	options := metav1.ListOptions{Limit: usersPageSize}
	for {
		options.Continue, err = s.listUserPage(ctx, userScope{kind, namespace}, options, visit)
		if options.Continue == "" {
			return err
		}
	}
}

// listUserPage visits one page, and returns the token of the next page, or "".
func (s *Store) listUserPage(
	ctx context.Context, scope userScope, options metav1.ListOptions, visit func(*usage.User),
) (string, error) {
	if err := s.awaitLimiter(ctx); err != nil {
		return "", err
	}
	list := s.users.core.RESTClient().Get().
		AbsPath(apiPath(usage.APIVersion(scope.kind))).
		NamespaceIfScoped(scope.namespace, scope.namespace != metav1.NamespaceAll).
		Resource(scope.kind.Resource()).
		VersionedParams(&options, scheme.ParameterCodec)
	request := kube.Request{Verb: "list", Resource: scope.kind.Resource()}
	return kube.Call(ctx, s.users.conn, request, func(ctx context.Context) (string, error) {
		if scope.kind == usage.KindGateway {
			return visitGateways(list.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx), visit)
		}
		return visitBuiltIn(list.UseProtobufAsDefault().Do(ctx), visit)
	})
}

func apiPath(apiVersion string) string {
	if apiVersion == corev1.SchemeGroupVersion.String() {
		return "/api/" + apiVersion
	}
	return "/apis/" + apiVersion
}

func visitBuiltIn(result rest.Result, visit func(*usage.User)) (next string, _ error) {
	page, err := result.Get()
	if err != nil {
		return "", err
	}
	list, isList := page.(metav1.ListInterface)
	if !isList {
		return "", kube.ErrWrongAnswer
	}
	err = meta.EachListItem(page, func(item runtime.Object) error {
		user := usage.Of(item)
		if user == nil {
			return kube.ErrWrongAnswer
		}
		visit(user)
		return nil
	})
	if err != nil {
		return "", kube.ErrWrongAnswer
	}
	return list.GetContinue(), nil
}

func visitGateways(result rest.Result, visit func(*usage.User)) (next string, _ error) {
	if err := result.Error(); err != nil {
		return "", err
	}
	body, _ := result.Raw()
	var page usage.GatewayList
	if err := json.Unmarshal(body, &page); err != nil {
		return "", err
	}
	for i := range page.Items {
		visit(usage.OfGateway(&page.Items[i]))
	}
	return page.Continue, nil
}
