package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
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

	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// eventClient writes Events. Unlike client-go's recorder it says whether one got
// through, which --once and a retry after an outage both need.
type eventClient struct {
	client corev1client.EventsGetter
	conn   *kube.Conn
	scope  *config.Scope
	log    *slog.Logger
	denied sync.Once
}

func newEventClient(cluster *kube.Cluster, scope *config.Scope, log *slog.Logger) (*eventClient, error) {
	client, conn, err := kube.Dial(cluster, corev1client.NewForConfigAndClient)
	return &eventClient{client: client, conn: conn, scope: scope, log: log}, err
}

func (s *eventClient) reference(w plan.Warning) corev1.ObjectReference {
	about := corev1.ObjectReference{
		APIVersion: "v1",
		Kind:       string(w.Ref.Kind),
		Namespace:  w.Ref.Namespace,
		Name:       w.Ref.Name,
		UID:        w.UID,
	}
	if w.Ref.Kind == object.KindCertificate {
		about.APIVersion = certmanager.APIVersion
	}
	if w.Ref.Kind == object.KindNamespace && s.scope.Watched != nil {
		about.Namespace = w.Ref.Name // No Role may make the Event in default.
	}
	return about
}

// send reports false if the Event is worth another try.
func (s *eventClient) send(ctx context.Context, w plan.Warning) bool {
	var err error
	if w.Effect != plan.Ended {
		err = s.create(ctx, w)
	}
	if w.Effect == plan.Ended || apierrors.IsAlreadyExists(err) {
		err = s.patch(ctx, w)
	}
	if kube.ClassOf(err) == kube.Forbidden {
		s.denied.Do(func() { s.log.Warn("warnings will appear in this log alone", "error", err) })
	}
	return !kube.ClassOf(err).Transient()
}

func (s *eventClient) eventsFor(w plan.Warning) corev1client.EventInterface {
	return s.client.Events(cmp.Or(s.reference(w).Namespace, metav1.NamespaceDefault))
}

func (s *eventClient) create(ctx context.Context, w plan.Warning) error {
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: eventName(w), Annotations: w.Failure.Annotations()},
		Type:       eventType(w), InvolvedObject: s.reference(w), Reason: string(w.Reason), Message: w.Message(),
		Source: corev1.EventSource{Component: store.FieldManager}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if w.Effect != "" {
		metav1.SetMetaDataAnnotation(&event.ObjectMeta, plan.EffectKey, string(w.Effect))
	}
	request := kube.Request{Verb: "create", Resource: "events", Name: event.Name}
	_, err := kube.Call(ctx, s.conn, request, func(ctx context.Context) (*corev1.Event, error) {
		return s.eventsFor(w).Create(ctx, event, metav1.CreateOptions{})
	})
	return err
}

func eventType(w plan.Warning) string {
	if w.Reason == problem.ReasonWaveStarted {
		return corev1.EventTypeNormal
	}
	return corev1.EventTypeWarning
}

// eventPatch is a JSON merge patch of an Event.
type eventPatch struct {
	Metadata struct {
		Annotations map[string]plan.Effect `json:"annotations"`
	} `json:"metadata"`
	LastTimestamp metav1.Time `json:"lastTimestamp,omitzero"`
}

// patch says of an Event that exists that its problem lasts, or has ended.
func (s *eventClient) patch(ctx context.Context, w plan.Warning) error {
	var patch eventPatch
	patch.Metadata.Annotations = map[string]plan.Effect{plan.EffectKey: w.Effect}
	if w.Effect != plan.Ended {
		patch.LastTimestamp = metav1.Now()
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	request := kube.Request{Verb: "patch", Resource: "events", Name: eventName(w)}
	_, err = kube.Call(ctx, s.conn, request, func(ctx context.Context) (*corev1.Event, error) {
		return s.eventsFor(w).Patch(ctx, request.Name, types.MergePatchType, body, metav1.PatchOptions{})
	})
	return err
}

// eventName is the same for the same problem, so that one which comes back, or
// outlasts a restart, renews its Event and adds no other.
func eventName(w plan.Warning) string {
	identity := fmt.Appendf(nil, "%s{%s %s}", w.UID, w.Reason, w.Message())
	identity = append(identity, w.Failure.Mirrors...)
	if !w.Occurred.IsZero() {
		identity = w.Occurred.AppendFormat(identity, time.RFC3339Nano)
	}
	sum := sha256.Sum256(identity)
	return fmt.Sprintf("%s.%x", strings.TrimRight(w.Ref.Name[:min(len(w.Ref.Name), 200)], ".-"), sum[:8])
}
