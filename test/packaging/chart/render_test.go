//go:build chart

package chart

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

func TestLintsAndRendersUnderHelm3And4(t *testing.T) {
	for helm, major := range map[string]string{"helm": "v4.", "helm3": "v3."} {
		assert.Contains(t, succeed(t, run(t, os.DevNull, helm, "version", "--short")), major)
		succeed(t, run(t, os.DevNull, helm, "lint", "--strict", chart))
		succeed(t, run(t, os.DevNull, helm, "lint", "--strict", chart, upstreamValues))
		assert.Contains(t, succeed(t, run(t, os.DevNull, helm, "template", chart)), "kind: Deployment")
	}
}

func TestDefaults(t *testing.T) {
	m := render(t)
	assert.ElementsMatch(t, []string{
		"Deployment/reflector", "ServiceAccount/reflector", "ClusterRole/reflector", "ClusterRoleBinding/reflector",
		"Role/reflector-lease", "RoleBinding/reflector-lease", "Service/reflector",
		"ValidatingAdmissionPolicy/reflector", "ValidatingAdmissionPolicyBinding/reflector", "ClusterRole/reflector-push",
	}, slices.Collect(maps.Keys(m)))
	assert.NotContains(t, string(m["ClusterRole/reflector"]), "*")
	assert.NotContains(t, string(m["ClusterRole/reflector"]), "leases")
	assert.True(t, decode[corev1.Service](t, m, "Service/reflector").Spec.PublishNotReadyAddresses)

	deployment := decode[appsv1.Deployment](t, m, "Deployment/reflector")
	assert.Equal(t, map[string]string{"app.kubernetes.io/name": "reflector", "app.kubernetes.io/instance": "reflector"},
		deployment.Spec.Selector.MatchLabels)
	pod := deployment.Spec.Template.Spec
	container := pod.Containers[0]
	assert.Contains(t, container.Args, "--leader-elect")
	assert.Nil(t, pod.SecurityContext.FSGroup)
	assert.Nil(t, pod.SecurityContext.RunAsUser)
	assert.Nil(t, container.SecurityContext.RunAsUser)
	assert.Len(t, container.Resources.Requests, 2)
	assert.Equal(t, "/healthz", container.StartupProbe.HTTPGet.Path)
	assert.Equal(t, "/healthz", container.LivenessProbe.HTTPGet.Path)
	assert.Equal(t, "/readyz", container.ReadinessProbe.HTTPGet.Path)
}

func container(t *testing.T, args ...string) corev1.Container {
	t.Helper()
	return decode[appsv1.Deployment](t, render(t, args...), "Deployment/reflector").Spec.Template.Spec.Containers[0]
}

func TestLeaderElectionFollowsRBAC(t *testing.T) {
	for values, want := range map[string]bool{
		"rbac.enabled=false":                             false,
		"rbac.enabled=false,leaderElection.enabled=true": true,
		"leaderElection.enabled=false":                   false,
	} {
		assert.Equal(t, want, slices.Contains(container(t, "--set", values).Args, "--leader-elect"), values)
	}
}

func TestUpstreamValuesKeepTheirMeaning(t *testing.T) {
	m := render(t, upstreamValues, "--set=namespaceOverride=elsewhere")
	deployment := decode[appsv1.Deployment](t, m, "Deployment/reflector-mirror")
	pod := deployment.Spec.Template
	c := pod.Spec.Containers[0]
	assert.Equal(t, "elsewhere", deployment.Namespace)
	assert.Nil(t, deployment.Spec.Replicas, "the autoscaler decides")
	assert.Equal(t, map[string]string{
		"app.kubernetes.io/name":     "mirror",
		"app.kubernetes.io/instance": "reflector",
		"team":                       "platform",
	}, pod.Labels)
	assert.Regexp(t, `^registry.example.com/reflector:1.2.3@sha256:0+$`, c.Image)
	assert.Equal(t, []corev1.EnvVar{
		{Name: "ES_Serilog__MinimumLevel__Default", Value: "debug"},
		{Name: "ES_Reflector__Watcher__Timeout", Value: "600"},
		{Name: "ES_Reflector__Watcher__ExcludedNamespaces", Value: "kube-*,ci-?"},
		{Name: "ES_Ignite__KubernetesClient__SkipTlsVerify", Value: "true"},
		{Name: "TZ", Value: "UTC"},
	}, c.Env)
	for key, texts := range map[string][]string{
		"Deployment/reflector-mirror": {
			`serviceAccountName: "robot"`, "imagePullPolicy: Always", "name: pull",
			"example.com/note: kept", "fsGroup: 2000", "runAsUser: 1000",
			"/health/live", "/health/ready", "failureThreshold: 7",
			"memory: 128Mi", "pool: system", "operator: Exists", "key: fast",
			"topologyKey: rack", "system-cluster-critical", "emptyDir", "mountPath: /scratch",
		},
		"ServiceAccount/robot":                {"example.com/role"},
		"ClusterRoleBinding/reflector-mirror": {`name: "robot"`, `namespace: "elsewhere"`},
		"HorizontalPodAutoscaler/reflector-mirror": {
			"minReplicas: 2", "maxReplicas: 3", "averageUtilization: 70", "averageUtilization: 60",
		},
		"PodDisruptionBudget/reflector-mirror": {"maxUnavailable: 1"},
	} {
		for _, text := range texts {
			assert.Contains(t, string(m[key]), text, key)
		}
	}
	assert.Contains(t, m, "ServiceMonitor/reflector-mirror")
	assert.Contains(t, render(t, "--set=fullnameOverride=copier", "--set-string=configuration.watcher.timeout=10"),
		"Deployment/copier")
}

func TestCronRunsOnce(t *testing.T) {
	m := render(t, upstreamValues, "--set=cron.enabled=true")
	assert.ElementsMatch(t, []string{
		"CronJob/reflector-mirror", "ServiceAccount/robot",
		"ClusterRole/reflector-mirror", "ClusterRoleBinding/reflector-mirror",
		"ValidatingAdmissionPolicy/reflector-mirror",
		"ValidatingAdmissionPolicyBinding/reflector-mirror",
		"ClusterRole/reflector-mirror-push",
	}, slices.Collect(maps.Keys(m)))
	spec := decode[batchv1.CronJob](t, m, "CronJob/reflector-mirror").Spec
	job := spec.JobTemplate.Spec
	spec.JobTemplate = batchv1.JobTemplateSpec{}
	assert.Equal(t, batchv1.CronJobSpec{
		Schedule:                   "0 * * * *",
		Suspend:                    new(true),
		ConcurrencyPolicy:          batchv1.ReplaceConcurrent,
		StartingDeadlineSeconds:    new(int64(30)),
		SuccessfulJobsHistoryLimit: new(int32(1)), FailedJobsHistoryLimit: new(int32(2)),
	}, spec)
	assert.EqualValues(t, 60, *job.ActiveDeadlineSeconds)
	assert.EqualValues(t, 1234, *job.Template.Spec.SecurityContext.RunAsUser)
	assert.Equal(t, corev1.RestartPolicyOnFailure, job.Template.Spec.RestartPolicy)
	assert.Equal(t, []string{"--once"}, job.Template.Spec.Containers[0].Args)
}

func TestReplicasAreSpread(t *testing.T) {
	m := render(t, "--set=replicaCount=2")
	assert.Contains(t, m, "PodDisruptionBudget/reflector")
	assert.Len(t, decode[appsv1.Deployment](t, m, "Deployment/reflector").Spec.Template.Spec.TopologySpreadConstraints, 2)
}

func TestBadValuesAreRefused(t *testing.T) {
	for value, want := range map[string]string{
		"image.repository=docker.io/emberstack/kubernetes-reflector": "still emberstack's image",
		"image.repository=emberstack/kubernetes-reflector":           "still emberstack's image",
		"configuration.logging.minimumLevel=loud":                    `minimumLevel is "loud". Write debug, info, warn or error.`,
		"configuration.controller.deleteGrace=5min":                  "Write a duration, such as 30s or 5m.",
		"configuration.controller.staleAfter=60":                     "staleAfter",
		"configuration.controler.sourceNamespaces={vault}":           "Write configuration.controller.sourceNamespaces",
		"watchNamespaces={vault}":                                    "Write configuration.controller.watchNamespaces",
		"configuration.controller.targetNamespaces={app-.*}":         "targetNamespaces",
		"configuration.controller.staleAftr=60s":                     "staleAftr",
	} {
		for _, helm := range helms {
			result := run(t, os.DevNull, helm, "template", chart, "--set", value)
			assert.NotZero(t, result.Status, value)
			assert.Contains(t, result.Stderr, want)
			assert.NotContains(t, result.Stderr, "pattern")
		}
	}
}

func TestProductionValues(t *testing.T) {
	m := render(t, productionValues)
	assert.Subset(t, slices.Collect(maps.Keys(m)), []string{
		"PodDisruptionBudget/reflector", "ServiceMonitor/reflector", "PrometheusRule/reflector", "ConfigMap/reflector",
	})
	assert.Subset(t, container(t, productionValues).Args, []string{
		"--delete-grace=5m", "--mass-delete-grace=15m", "--target-namespaces=!kube-*",
	})

	for values, want := range map[string][]string{
		"networkPolicy.enabled=true": {"53/UDP", "53/TCP", "5353/UDP", "5353/TCP", "443/TCP", "6443/TCP"},
		"networkPolicy.dns=null":     {"53/UDP", "53/TCP", "5353/UDP", "5353/TCP", "443/TCP", "6443/TCP"},
		"networkPolicy.dns=false":    {"443/TCP", "6443/TCP"},
	} {
		var ports []string
		for _, rule := range decode[networkingv1.NetworkPolicy](t, render(t, productionValues, "--set="+values),
			"NetworkPolicy/reflector").Spec.Egress {
			for _, port := range rule.Ports {
				ports = append(ports, port.Port.String()+"/"+string(*port.Protocol))
			}
		}
		assert.Equal(t, want, ports, values)
	}
}

func TestHubMountsItsKubeconfig(t *testing.T) {
	pod := podOf(t, recipeValues(t, "Set it up")).Spec
	assert.Equal(t, "clusters", pod.Volumes[0].Secret.SecretName)
	assert.Subset(t, pod.Containers[0].Args, []string{
		"--clusters-kubeconfig=" + pod.Containers[0].VolumeMounts[0].MountPath + "/kubeconfig", "--cluster-name=hub",
	})
	assert.Contains(t, run(t, os.DevNull, "helm", "template", chart, "--set=clusters.existingSecret=clusters").Stderr,
		"needs configuration.controller.clusterName")
}
