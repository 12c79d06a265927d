package rig

import (
	"bytes"
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reflector/reflector/test/harness/cluster"
	"github.com/reflector/reflector/test/harness/faultproxy"
)

// Link is a way to the cluster for the binary: an account, its token in a file,
// and a kubeconfig.
type Link struct {
	Account Account
	// Proxy is nil for a direct link.
	Proxy                 *faultproxy.Proxy
	Kubeconfig, TokenFile string
	// Env is the whole environment of the binary.
	Env []string

	rig  *Rig
	role Role
}

// noGrace spares most tests the five minutes that a deletion waits by default.
const noGrace = "REFLECTOR_DELETE_GRACE=0s"

// WithDefaultGrace leaves --delete-grace as users get it.
func (l *Link) WithDefaultGrace() *Link {
	l.Env = slices.DeleteFunc(l.Env, func(variable string) bool { return variable == noGrace })
	return l
}

// Link goes through a proxy of its own.
func (r *Rig) Link() *Link {
	r.T.Helper()
	return r.LinkVia("127.0.0.1:0", r.Account())
}

// LinkVia goes through a proxy on the address, or straight to the server if that is empty.
func (r *Rig) LinkVia(address string, account Account) *Link {
	r.T.Helper()
	dir := r.T.TempDir()
	l := &Link{
		Account:    account,
		Kubeconfig: filepath.Join(dir, "kubeconfig"),
		TokenFile:  filepath.Join(dir, "token"),
		rig:        r,
		role:       r.Role,
		Env:        []string{"GORACE=halt_on_error=1 atexit_sleep_ms=0", noGrace},
	}
	if address != "" {
		var err error
		server := rest.CopyConfig(r.Cluster.Config)
		server.Host = r.server
		l.Proxy, err = faultproxy.Start(address, server)
		r.Must(err)
		r.T.Cleanup(l.Proxy.Close)
	}
	l.WriteToken(account.Token())
	l.Authenticate(&clientcmdapi.AuthInfo{TokenFile: l.TokenFile})
	return l
}

// Authenticate rewrites the kubeconfig with other credentials.
func (l *Link) Authenticate(user *clientcmdapi.AuthInfo) {
	server := l.rig.server
	ca := l.rig.Cluster.Config.CAData
	if l.Proxy != nil {
		server = l.Proxy.URL
		ca = l.Proxy.CA
	}
	l.rig.Must(cluster.WriteKubeconfig(l.Kubeconfig, server, ca, user))
}

// WriteToken replaces the token file in one step, as the kubelet does.
func (l *Link) WriteToken(token string) {
	l.rig.Must(os.WriteFile(l.TokenFile+".new", []byte(token), 0o600))
	l.rig.Must(os.Rename(l.TokenFile+".new", l.TokenFile))
}

// Command prepares the binary, outside the checkout and with no HOME.
func (l *Link) Command(args ...string) *exec.Cmd { return l.command(l.rig.Ctx(), args) }

func (l *Link) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.rig.Binary, args...)
	cmd.Dir = "/"
	cmd.Env = slices.Concat([]string{"KUBECONFIG=" + l.Kubeconfig}, l.Env)
	return cmd
}

// Result is what a command left behind.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs the binary to its end, and kills it if that outlasts the rig's patience.
func (l *Link) Run(args ...string) Result {
	l.rig.T.Helper()
	ctx, cancel := context.WithTimeout(l.rig.Ctx(), l.rig.Patience)
	defer cancel()
	return Run(l.rig.T, l.command(ctx, args))
}

// Run runs any command to its end.
func Run(t T, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, "%s did not start: %v", cmd.Path, err)
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// RevokeToken makes the proxy answer 401 to the token in the file.
func (l *Link) RevokeToken() {
	old, err := os.ReadFile(l.TokenFile)
	l.rig.Must(err)
	l.Proxy.Inject(func(r faultproxy.Request) bool { return r.Token == string(old) },
		faultproxy.Answer(http.StatusUnauthorized, 0))
}

// RotateToken revokes the token, and puts a new one in the file.
func (l *Link) RotateToken() {
	token := l.Account.Token()
	l.RevokeToken()
	l.WriteToken(token)
}
