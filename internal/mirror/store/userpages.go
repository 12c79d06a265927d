package store

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/usage"
)

// This file has the requests for pods, Ingresses and Gateways.

// listUserPage adds one page to the index, and returns the token of the next page, or "".
func (s *Store) listUserPage(
	ctx context.Context, scope userScope, options metav1.ListOptions, index usage.Index,
) (string, error) {
	if err := s.awaitLimiter(ctx); err != nil {
		return "", err
	}
	request := kube.Request{Verb: "list", Resource: scope.resource}
	return kube.Call(ctx, s.users.conn, request, func(ctx context.Context) (string, error) {
		return s.users.listPage(ctx, scope, options, index)
	})
}

func (u *users) listPage(
	ctx context.Context, scope userScope, options metav1.ListOptions, index usage.Index,
) (string, error) {
	switch scope.resource {
	case pods:
		page, err := u.core.Pods(scope.namespace).List(ctx, options)
		if err != nil {
			return "", err
		}
		for i := range page.Items {
			index.AddPod(&page.Items[i])
		}
		return page.Continue, nil
	case ingresses:
		page, err := u.networking.Ingresses(scope.namespace).List(ctx, options)
		if err != nil {
			return "", err
		}
		for i := range page.Items {
			index.AddIngress(&page.Items[i])
		}
		return page.Continue, nil
	default:
		return u.listGateways(ctx, scope.namespace, options, index)
	}
}

func (u *users) listGateways(
	ctx context.Context, namespace string, options metav1.ListOptions, index usage.Index,
) (string, error) {
	result := u.core.RESTClient().Get().AbsPath("/apis/gateway.networking.k8s.io/v1").
		NamespaceIfScoped(namespace, namespace != metav1.NamespaceAll).Resource(gateways).
		VersionedParams(&options, scheme.ParameterCodec).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return "", err
	}
	body, _ := result.Raw()
	var page usage.GatewayList
	if err := json.Unmarshal(body, &page); err != nil {
		return "", err
	}
	for i := range page.Items {
		index.AddGateway(&page.Items[i])
	}
	return page.Continue, nil
}
