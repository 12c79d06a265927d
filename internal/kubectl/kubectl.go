// Package kubectl writes the commands that a fix asks users to run. It runs none.
package kubectl

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/object"
)

// continued carries a command on to the next line.
const continued = " \\\n  "

// In starts a command for a cluster, which is "" for the hub.
func In(cluster string) string {
	if cluster == "" {
		return "kubectl"
	}
	return "kubectl --context=" + Quote(cluster)
}

// Quote keeps text as text in a shell, as a tenant may have written the text.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(display.Printable(text), "'", `'\''`) + "'"
}

// Assign is an argument for Annotate.
func Assign(key annotation.Key, value string) string { return string(key) + "=" + Quote(value) }

// Annotate sets annotations on an object in the hub.
func Annotate(ref object.Ref, assignments ...string) string {
	command := fmt.Sprintf("kubectl -n %s annotate --overwrite %s/%s", ref.Namespace, ref.Kind.Singular(), ref.Name)
	return command + continued + strings.Join(assignments, continued)
}

// Delete is one command for objects in many namespaces of one cluster. Their names need no quoting.
func Delete(refs []object.Ref) string {
	const perLine = 4
	if len(refs) == 0 {
		return ""
	}
	var command strings.Builder
	command.WriteString(`printf '{"apiVersion":"v1","kind":"%s","metadata":{"namespace":"%s","name":"%s"}}\n'`)
	for i, ref := range refs {
		separator := " "
		if i%perLine == 0 {
			separator = continued
		}
		command.WriteString(separator + string(ref.Kind) + " " + ref.Namespace + " " + ref.Name)
	}
	return command.String() + " | " + In(refs[0].Cluster) + " delete --ignore-not-found -f -"
}

// HubFlags are the flags that have led a command to the hub, such as --context. Each starts with a space.
// A command that replaces pods repeats them, as it must not land in another cluster that has the same names.
type HubFlags string

// With adds a flag, unless its value is empty.
func (f HubFlags) With(name, value string) HubFlags {
	if value == "" {
		return f
	}
	return f + HubFlags(" --"+name+"="+Quote(value))
}

// RolloutRestart is for a Deployment, a StatefulSet or a DaemonSet.
func (f HubFlags) RolloutRestart(workload object.Ref) string {
	target := workload.Kind.Singular() + "/" + workload.Name
	if validation.IsDNS1123Subdomain(workload.Name) != nil {
		target = Quote(target) // The name may come from an owner reference, which can hold any text.
	}
	return "kubectl rollout restart " + target + f.place(workload)
}

// DeletePods is for some pods of a workload. Their names need no quoting.
func (f HubFlags) DeletePods(workload object.Ref, pods []string) string {
	return "kubectl delete pod " + strings.Join(pods, " ") + f.place(workload)
}

func (f HubFlags) place(ref object.Ref) string {
	if ref.Cluster != "" {
		f = HubFlags("").With("context", ref.Cluster)
	}
	return " -n " + ref.Namespace + string(f)
}

// OneLine joins a command of several lines.
func OneLine(command string) string { return strings.ReplaceAll(command, continued, " ") }
