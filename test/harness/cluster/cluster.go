// Package cluster runs a real etcd and kube-apiserver on loopback.
//
// It never reads the user's kubeconfig. There is no controller manager, so
// nothing empties a terminating namespace or collects garbage.
package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// Cluster is a running control plane.
type Cluster struct {
	// Config and Client have every right.
	Config *rest.Config
	Client *kubernetes.Clientset
	// Kubeconfig is the path of a file that says the same as Config.
	Kubeconfig string

	dir                               string
	bin                               Binaries
	etcdAddress, peerAddress, address string
	extraFlags                        []string
	etcd, apiServer                   *Process
}

type keyPair struct{ cert, key []byte }

var servingPair = sync.OnceValues(func() (pair keyPair, err error) {
	pair.cert, pair.key, err = cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	return pair, err
})

// Start returns once the API server is ready. The flags are added to its own.
func Start(flags ...string) (*Cluster, error) {
	bin, err := Prepare()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "reflector-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		dir: dir, bin: bin, extraFlags: flags, Kubeconfig: filepath.Join(dir, "kubeconfig"),
		etcdAddress: FreeAddress(), peerAddress: FreeAddress(), address: FreeAddress(),
	}
	err = c.writeCredentials()
	if err == nil {
		err = c.startBoth()
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) writeCredentials() error {
	pair, err := servingPair()
	if err != nil {
		return err
	}
	token := rand.Text()
	c.Config = &rest.Config{
		Host: "https://" + c.address, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: pair.cert},
		QPS: -1, UserAgent: "test", WarningHandler: rest.NoWarnings{},
	}
	c.Client, err = kubernetes.NewForConfig(c.Config)
	return errors.Join(err,
		os.WriteFile(c.path("tls.crt"), pair.cert, 0o600),
		os.WriteFile(c.path("tls.key"), pair.key, 0o600),
		os.WriteFile(c.path("tokens"), []byte(token+",admin,admin,system:masters\n"), 0o600),
		WriteKubeconfig(c.Kubeconfig, c.Config.Host, pair.cert, &clientcmdapi.AuthInfo{Token: token}))
}

// WriteKubeconfig writes a file with one context.
func WriteKubeconfig(path, server string, ca []byte, user *clientcmdapi.AuthInfo) error {
	const name = "reflector-test"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: "default"}},
		CurrentContext: name,
	}, path)
}

func command(path string, args ...string) *exec.Cmd {
	return exec.CommandContext(context.Background(), path, args...)
}

func (c *Cluster) startBoth() (err error) {
	client := "http://" + c.etcdAddress
	peer := "http://" + c.peerAddress
	args := []string{
		"--data-dir", c.path("etcd"), "--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default=" + peer,
		"--quota-backend-bytes", "8589934592",
	}
	if help, _ := command(c.bin.Etcd, "--help").CombinedOutput(); bytes.Contains(help, []byte("unsafe-no-fsync")) {
		args = append(args, "--unsafe-no-fsync")
	}
	c.etcd, err = Spawn(command(c.bin.Etcd, args...), c.path("etcd.log"))
	if err != nil {
		return err
	}
	return c.StartAPIServer()
}

// StartAPIServer undoes KillAPIServer, and returns once the server is ready.
func (c *Cluster) StartAPIServer() (err error) {
	c.apiServer, err = c.startAPIServer(c.address, c.etcdAddress)
	return err
}

// startAPIServer returns once the server is ready. With an error, it may still return the process.
func (c *Cluster) startAPIServer(address, etcdAddress string) (*Process, error) {
	config := rest.CopyConfig(c.Config)
	config.Host = "https://" + address
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	server, err := Spawn(command(c.bin.APIServer, append([]string{
		"--etcd-servers=http://" + etcdAddress, "--bind-address=" + host, "--secure-port=" + port,
		"--advertise-address=" + host, "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--tls-cert-file=" + c.path("tls.crt"), "--tls-private-key-file=" + c.path("tls.key"),
		"--token-auth-file=" + c.path("tokens"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://" + c.address, "--service-account-key-file=" + c.path("tls.key"),
		"--service-account-signing-key-file=" + c.path("tls.key"),
	}, c.extraFlags...)...), c.path("kube-apiserver-"+port+".log"))
	if err != nil {
		return nil, err
	}
	err = wait.PollUntilContextTimeout(context.Background(), 50*time.Millisecond, 3*time.Minute, true,
		func(ctx context.Context) (bool, error) {
			if !server.Running() || !c.etcd.Running() {
				return false, errors.New("a process ended")
			}
			for _, path := range []string{"/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-node-lease"} {
				if client.RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error() != nil {
					return false, nil //nolint:nilerr // Not ready yet.
				}
			}
			return true, nil
		})
	if err != nil {
		return server, fmt.Errorf("the control plane did not start: %w\n%s\n%s", err, tail(c.etcd.Log()), tail(server.Log()))
	}
	return server, nil
}

// Address is the API server's host and port.
func (c *Cluster) Address() string { return c.address }

// CacheCatchesUp reports whether the API server brings its cache up to etcd for a
// consistent read. It does from 1.31 on, unless etcd is old.
func (c *Cluster) CacheCatchesUp() (bool, error) {
	server, err := c.Client.Discovery().ServerVersion()
	if err != nil {
		return false, err
	}
	etcd, err := command(c.bin.Etcd, "--version").Output()
	return version.MustParseGeneric(server.GitVersion).AtLeast(version.MajorMinor(1, 31)) &&
		!bytes.Contains(etcd, []byte(oldEtcdVersion)), err
}

func tail(log string) string { return log[max(0, len(log)-2000):] }

// KillAPIServer leaves its port refusing connections.
func (c *Cluster) KillAPIServer() { c.apiServer.Kill() }

func (c *Cluster) stopBoth() {
	c.apiServer.Kill()
	if c.etcd != nil {
		// Without fsync, only a clean stop leaves every write on disk.
		_ = c.etcd.Process.Signal(os.Interrupt)
		select {
		case <-c.etcd.Exited:
		case <-time.After(10 * time.Second):
		}
	}
	c.etcd.Kill()
}

// Backup saves etcd's state. It restarts the control plane.
func (c *Cluster) Backup() error {
	c.stopBoth()
	return errors.Join(os.CopyFS(c.path("backup"), os.DirFS(c.path("etcd"))), c.startBoth())
}

// Restore takes the cluster back to its Backup, revision and all.
func (c *Cluster) Restore() error {
	c.stopBoth()
	return errors.Join(os.RemoveAll(c.path("etcd")), os.Rename(c.path("backup"), c.path("etcd")),
		os.Chmod(c.path("etcd"), 0o700), c.startBoth())
}

// Stop ends the control plane and removes its files.
func (c *Cluster) Stop() {
	c.apiServer.Kill()
	c.etcd.Kill()
	_ = os.RemoveAll(c.dir)
}
