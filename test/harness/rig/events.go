package rig

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Warnings returns the Warning Events about an object, as "Reason: message".
func (r *Rig) Warnings(key string) (warnings []string) {
	r.T.Helper()
	namespace, name, _ := strings.Cut(key, "/")
	events, err := r.Client.CoreV1().Events(namespace).List(r.Ctx(), metav1.ListOptions{
		FieldSelector: fmt.Sprintf("type=%s,involvedObject.kind=%s,involvedObject.name=%s",
			corev1.EventTypeWarning, r.Kind, name),
	})
	r.Must(err)
	for _, event := range events.Items {
		warnings = append(warnings, event.Reason+": "+event.Message)
	}
	return warnings
}

// AwaitWarning waits for a Warning about the object that holds all the texts.
func (r *Rig) AwaitWarning(key string, texts ...string) (found string) {
	r.T.Helper()
	r.Eventually(func() error {
		warnings := r.Warnings(key)
		for _, found = range warnings {
			if containsAll(found, texts) {
				return nil
			}
		}
		return fmt.Errorf("%s has no Warning with %q, only %q", key, texts, warnings)
	})
	return found
}

// AwaitWarning is the rig's, but looks in the log if the controller may not make Events.
func (c *Controller) AwaitWarning(key string, texts ...string) {
	c.rig.T.Helper()
	if c.role.covers("events") {
		c.rig.AwaitWarning(key, texts...)
		return
	}
	logged := []string{"level=WARN", "object=" + key}
	for _, text := range texts {
		quoted := strconv.Quote(text)
		logged = append(logged, quoted[1:len(quoted)-1])
	}
	c.AwaitLine(logged...)
}
