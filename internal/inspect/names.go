package inspect

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/reflector/reflector/internal/kube"
)

// Names lists a resource for shell completion, which has no use for an error.
func Names(ctx context.Context, cluster *kube.Cluster, resource, namespace string) (names []string) {
	client, conn, err := kube.Dial(cluster, metadata.NewForConfigAndClient)
	if err != nil {
		return nil
	}
	list, err := kube.Call(ctx, conn, kube.Request{Verb: "list", Resource: resource}, func(ctx context.Context) (*metav1.PartialObjectMetadataList, error) {
		return client.Resource(schema.GroupVersionResource{Version: "v1", Resource: resource}).Namespace(namespace).List(ctx, metav1.ListOptions{})
	})
	if err != nil {
		return nil
	}
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names
}
