//go:build e2e

package e2e

import (
	"regexp"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

const webDeployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: app, name: web}, spec: {
  replicas: 2, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {
    terminationGracePeriodSeconds: 1,
    containers: [{name: web, image: "reflector-reader:` + tag + `", envFrom: [{secretRef: {name: db}}]}]}}}}`

func rotatePassword(k kind) {
	wait := func(timeout string) Result {
		return k.try("reflector", "wait", "secret/db", "-n", "vault", "--pods", "--timeout="+timeout)
	}
	logs := func() string { return k.run("kubectl", "-n", "app", "logs", "--selector=app=web") }
	k.Create("vault/db", WithData(Data{"PASSWORD": "first"}), PushedTo("app"))
	k.AwaitData("app/db", Data{"PASSWORD": "first"})
	k.NextSecond()
	k.run("sh", "-c", "echo '"+webDeployment+"' | kubectl apply -f -")
	k.run("kubectl", "-n", "app", "rollout", "status", "deployment/web", "--timeout=3m")
	assert.Regexp(k.t, `app +secret/db +deployment/web +2 +environment +needs a restart`,
		k.run("reflector", "consumers", "secret/db", "-n", "vault"))
	require.Zero(k.t, wait("0s").Status)

	k.NextSecond()
	k.Change("vault/db", WithData(Data{"PASSWORD": "second"}))
	k.AwaitData("app/db", Data{"PASSWORD": "second"})
	stale := wait("2s")
	k.t.Log(stale.Stdout)
	require.Equal(k.t, 1, stale.Status, stale)
	assert.Contains(k.t, stale.Stdout, "deployment/web in app: old value in web-")
	assert.Equal(k.t, 2, strings.Count(logs(), "first"), "wait has restarted nothing")

	restart := regexp.MustCompile(`kubectl rollout restart .*`).FindString(stale.Stdout)
	require.Equal(k.t, "kubectl rollout restart deployment/web -n app", restart)
	k.run("sh", "-c", restart)
	done := wait("3m")
	k.t.Log(done.Stdout)
	require.Zero(k.t, done.Status, done)
	k.run("kubectl", "-n", "app", "rollout", "status", "deployment/web", "--timeout=3m")
	k.Until("the pods print the new password", func() bool {
		printed := k.try("kubectl", "-n", "app", "logs", "--selector=app=web").Stdout
		return strings.Count(printed, "second") == 2
	})
	k.run("kubectl", "-n", "app", "delete", "deployment/web")
}
