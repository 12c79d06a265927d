//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

// usualPod has about as much in it as a chart's pod does.
func usualPod() string {
	const variable = `{name: SETTING_%d, value: "https://service-%[1]d.example.com:8443/some/path"}`
	var variables []string
	for i := range 20 {
		variables = append(variables, fmt.Sprintf(variable, i))
	}
	container := `image: "registry.example.com/team/service:1.2.3", env: [` + strings.Join(variables, ", ") + `],
  ports: [{containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: 8080}},
  resources: {requests: {cpu: 10m, memory: 64Mi}}, volumeMounts: [{name: db, mountPath: /db}]`
	return `{containers: [{name: main, envFrom: [{secretRef: {name: db}}], ` + container + `},
  {name: proxy, ` + container + `}],
  volumes: [{name: db, secret: {secretName: db}}]}`
}

func TestAccessAndConsumers(t *testing.T) {
	const namespaces, deploymentsEach, replicas = 1000, 4, 5
	s := newStage(t, namespaces)
	for i, name := range []string{"db", "tls", "registry", "token", "ca"} {
		s.Create("vault/"+name, payload(i, secretSize), PushedTo("t-.*"))
	}
	require.Zero(t, s.link.Run("--once").Status)
	spec := usualPod()
	Each(s.Rig, namespaces*deploymentsEach, func(i int) {
		s.CreateDeployment(fmt.Sprintf("t-%d/web-%d", i%namespaces, i/namespaces), spec, replicas)
	})
	reader := s.LinkVia("", s.AccountFor("auditor", ReadOnlyRole()))

	for _, row := range []struct{ command, prints string }{
		{"consumers secret/db -n vault", "\n4000 workloads, 4000 to restart"},
		{"access secret/db -n vault", "\nPushed to 1000 namespaces"},
		{"access -n t-500", "\nPushed to 1 namespace"},
		{"wait secret/db -n vault --pods", "no running container"},
	} {
		var seconds, memory samples
		for range rounds {
			resetPeakMemory(t)
			cmd := reader.Command(strings.Fields(row.command)...)
			start := time.Now()
			result := Run(t, cmd)
			seconds.add(time.Since(start).Seconds())
			memory.add(peakMemory(cmd))
			require.Zero(t, result.Status, result.Stderr)
			require.Contains(t, result.Stdout, row.prints)
		}
		atMost(t, row.command+", with 1,000 namespaces and 20,000 pods", seconds, 10, "s")
		atMost(t, row.command+", peak memory", memory, 256, "MiB")
	}
}
