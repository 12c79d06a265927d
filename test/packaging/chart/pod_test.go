//go:build chart

package chart

// This file plays the kubelet for an installed pod, so that the built binary sees what the chart gives it.

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

const podNamespace = "reflector"

// localPod keeps each volume in a folder, and rewrites each path in a mount to lead there.
type localPod struct {
	hub  *Rig
	spec corev1.PodSpec
	dir  string
	// image is a folder with the files of the plugin's image.
	image string
}

// installedPod reads the pod from the Deployment.
func installedPod(hub *Rig) *localPod {
	deployment, err := hub.Client.AppsV1().Deployments(podNamespace).Get(hub.Ctx(), "reflector", metav1.GetOptions{})
	hub.Must(err)
	program, err := BuildPackage(cluster.Root(), "./test/packaging/e2e/login", "login")
	hub.Must(err)
	p := &localPod{hub: hub, spec: deployment.Spec.Template.Spec, dir: hub.T.TempDir(), image: hub.T.TempDir()}
	for _, name := range []string{"cp", "aws-iam-authenticator"} {
		hub.Must(os.Symlink(program, filepath.Join(p.image, name)))
	}
	p.admitAsEKS()
	return p
}

// admitAsEKS adds a token for the cloud if the account has a role, as the webhook of EKS does.
func (p *localPod) admitAsEKS() {
	accounts := p.hub.Client.CoreV1().ServiceAccounts(podNamespace)
	account, err := accounts.Get(p.hub.Ctx(), p.spec.ServiceAccountName, metav1.GetOptions{})
	p.hub.Must(err)
	if account.Annotations["eks.amazonaws.com/role-arn"] == "" {
		return
	}
	token := &corev1.ServiceAccountTokenProjection{Path: "token", Audience: cloudAudience}
	p.spec.Volumes = append(p.spec.Volumes, corev1.Volume{Name: "cloud", VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: token}}},
	}})
	c := &p.spec.Containers[0]
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: "cloud", MountPath: "/cloud"})
	c.Env = append(c.Env, corev1.EnvVar{Name: "AWS_WEB_IDENTITY_TOKEN_FILE", Value: "/cloud/token"})
}

// locate rewrites the paths in a text that lead into one of the container's mounts.
func (p *localPod) locate(c corev1.Container, text string) string {
	var pairs []string
	for _, mount := range c.VolumeMounts {
		pairs = append(pairs, mount.MountPath, filepath.Join(p.dir, mount.Name))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// write replaces a file of a volume in one step.
func (p *localPod) write(volume, name, text string) {
	path := filepath.Join(p.dir, volume, name)
	p.hub.Must(os.WriteFile(path+".new", []byte(text), 0o600))
	p.hub.Must(os.Rename(path+".new", path))
}

// token asks the hub for a new token of an account beside the pod. With no audience, that is the hub's own.
func (p *localPod) token(account string, audiences ...string) string {
	answer, err := p.hub.Client.CoreV1().ServiceAccounts(podNamespace).CreateToken(p.hub.Ctx(), account,
		&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}, metav1.CreateOptions{})
	p.hub.Must(err)
	return answer.Status.Token
}

// renewToken replaces the pod's one projected token, and returns the new one.
func (p *localPod) renewToken() string {
	i := slices.IndexFunc(p.spec.Volumes, func(volume corev1.Volume) bool { return volume.Projected != nil })
	require.NotEqual(p.hub.T, -1, i, "the pod has no projected token")
	projection := p.spec.Volumes[i].Projected.Sources[0].ServiceAccountToken
	token := p.token(p.spec.ServiceAccountName, projection.Audience)
	p.write(p.spec.Volumes[i].Name, projection.Path, token)
	return token
}

// prepare fills the volumes and runs the init containers. It returns the projected token.
func (p *localPod) prepare() string {
	for _, volume := range p.spec.Volumes {
		dir := filepath.Join(p.dir, volume.Name)
		if volume.Image != nil {
			p.hub.Must(os.Symlink(p.image, dir))
			continue
		}
		p.hub.Must(os.Mkdir(dir, 0o700))
		if volume.Secret != nil {
			for key, text := range p.hub.Get(podNamespace + "/" + volume.Secret.SecretName).Data {
				p.write(volume.Name, key, p.locate(p.spec.Containers[0], text))
			}
		}
	}
	for _, c := range p.spec.InitContainers {
		var args []string
		for _, arg := range c.Command {
			if located := p.locate(c, arg); located != arg {
				args = append(args, located)
			} else {
				args = append(args, filepath.Join(p.image, arg))
			}
		}
		result := Run(p.hub.T, exec.CommandContext(p.hub.Ctx(), args[0], args[1:]...))
		require.Zero(p.hub.T, result.Status, result.Stderr)
	}
	return p.renewToken()
}

// start runs the controller as the pod's account, with the pod's arguments and environment, on loopback.
func (p *localPod) start() *Controller {
	c := p.spec.Containers[0]
	link := p.hub.LinkVia("", p.hub.Account())
	link.WriteToken(p.token(p.spec.ServiceAccountName))
	for _, variable := range c.Env {
		link.Env = append(link.Env, variable.Name+"="+p.locate(c, variable.Value))
	}
	var args []string
	for _, arg := range c.Args {
		if !strings.HasPrefix(arg, "--listen=") {
			args = append(args, p.locate(c, arg))
		}
	}
	return link.Start(args...)
}
