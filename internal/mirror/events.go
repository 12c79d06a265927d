package mirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// eventSink writes Events. Unlike client-go's recorder it says whether one got
// through, which --once and a retry after an outage both need.
type eventSink struct {
	client corev1client.EventsGetter
	conn   *kube.Conn
	log    *slog.Logger
	denied sync.Once
}

func newEventSink(cluster *kube.Cluster, log *slog.Logger) (*eventSink, error) {
	client, conn, err := kube.Dial(cluster, corev1client.NewForConfigAndClient)
	return &eventSink{client: client, conn: conn, log: log}, err
}

func reference(w plan.Warning) corev1.ObjectReference {
	about := corev1.ObjectReference{APIVersion: "v1", Kind: string(w.Kind), Namespace: w.Key.Namespace, Name: w.Key.Name, UID: w.UID}
	if w.Kind == certmanager.Kind {
		about.APIVersion = certmanager.APIVersion
	}
	return about
}

// warn reports false if the Event is worth another try.
func (s *eventSink) warn(ctx context.Context, w plan.Warning) bool {
	about, problem := reference(w), w.Problem
	events, now := s.client.Events(cmp.Or(about.Namespace, metav1.NamespaceDefault)), metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: eventName(about, problem)}, InvolvedObject: about,
		Type: corev1.EventTypeWarning, Reason: string(problem.Reason), Message: problem.Message,
		Source: corev1.EventSource{Component: store.FieldManager}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	_, err := kube.Call(ctx, s.conn, "create", "events", func(ctx context.Context) (*corev1.Event, error) {
		return events.Create(ctx, event, metav1.CreateOptions{})
	})
	if apierrors.IsAlreadyExists(err) {
		patch := fmt.Appendf(nil, `{"lastTimestamp":%q}`, now.UTC().Format(time.RFC3339))
		_, err = kube.Call(ctx, s.conn, "patch", "events", func(ctx context.Context) (*corev1.Event, error) {
			return events.Patch(ctx, event.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		})
	}
	if kube.ClassOf(err) == kube.Forbidden {
		s.denied.Do(func() { s.log.Warn("warnings will appear in this log alone", "error", err) })
	}
	return !kube.ClassOf(err).General() && kube.ClassOf(err) != kube.ServerError
}

// eventName is the same for the same problem, so that one which comes back, or
// outlasts a restart, renews its Event and adds no other.
func eventName(about corev1.ObjectReference, problem rules.Problem) string {
	sum := sha256.Sum256(fmt.Append(nil, about.UID, problem))
	return fmt.Sprintf("%s.%x", strings.TrimRight(about.Name[:min(len(about.Name), 200)], ".-"), sum[:8])
}
