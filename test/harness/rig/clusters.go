package rig

import (
	"os"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reflector/reflector/test/harness/faultproxy"
)

// RemoteRole is the least that a hub needs in another cluster.
func RemoteRole() Role { return LeastRole().Without("events").Without("leases") }

// WriteClusters replaces, in one step, a kubeconfig that has a context for each link.
// The tokens are in the file itself, unless a link has a login plugin.
func (r *Rig) WriteClusters(path string, links map[string]*Link) {
	r.T.Helper()
	file := clientcmdapi.NewConfig()
	for name, link := range links {
		own, err := clientcmd.LoadFromFile(link.Kubeconfig)
		r.Must(err)
		token, err := os.ReadFile(link.TokenFile)
		r.Must(err)
		file.Clusters[name] = own.Clusters[own.Contexts[own.CurrentContext].Cluster]
		file.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: string(token)}
		if user := own.AuthInfos[own.Contexts[own.CurrentContext].AuthInfo]; user.Exec != nil {
			file.AuthInfos[name] = user
		}
		file.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	r.Must(clientcmd.WriteToFile(*file, path+".new"))
	r.Must(os.Rename(path+".new", path))
}

// HubFlags are those of a hub whose sources are in vault.
func HubFlags(name, path string) []string {
	return []string{"--clusters-kubeconfig=" + path, "--cluster-name=" + name, "--source-namespaces=vault"}
}

// InClusters names the other clusters that get a source's mirrors.
func InClusters(list string) Edit { return Annotate("reflection-clusters", list) }

// Slice returns a link to what looks like a cluster of its own, and is a part of this one.
// It has the Namespace of that name, and those that get InSlice.
func (r *Rig) Slice(name string, account Account) *Link {
	r.T.Helper()
	r.Namespace(name, InSlice(name))
	link := r.LinkVia("127.0.0.1:0", account)
	link.Proxy.Slice(name)
	return link
}

// InSlice puts a Namespace in a Slice.
func InSlice(name string) Edit { return Label(faultproxy.SliceLabel, name) }
