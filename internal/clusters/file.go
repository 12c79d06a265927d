package clusters

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func readFile(path string) (*clientcmdapi.Config, error) {
	file, err := clientcmd.LoadFromFile(path)
	if err == nil {
		err = clientcmd.ResolveLocalPaths(file)
	}
	if err != nil {
		return nil, fmt.Errorf("--clusters-kubeconfig: %w; give a file such as kubectl config view --flatten prints",
			withoutValues(err))
	}
	if file.Contexts[""] != nil {
		return nil, errors.New("--clusters-kubeconfig: a context has no name; give each one its cluster's")
	}
	if len(file.Contexts) == 0 && len(file.Clusters) > 0 {
		return nil, errors.New("--clusters-kubeconfig: the file has clusters but no context; add one for each cluster")
	}
	return file, nil
}

// withoutValues cuts off where a parser's error begins to quote the file, which holds credentials.
func withoutValues(err error) error {
	text, _, _ := strings.Cut(err.Error(), "'")
	text, _, _ = strings.Cut(text, "`")
	text, _, _ = strings.Cut(text, "value: ")
	return errors.New(strings.TrimSpace(text))
}

// contextSettings are equal for two versions of a context only if they connect in the same way.
type contextSettings struct {
	// server is the address and the CA, and user the credentials. Both are JSON.
	server, user string
}

func settingsOf(file *clientcmdapi.Config, name string) contextSettings {
	context := file.Contexts[name]
	// What was decoded from JSON also encodes.
	server, _ := json.Marshal(file.Clusters[context.Cluster])
	user, _ := json.Marshal(file.AuthInfos[context.AuthInfo]) //nolint:gosec // The text is only compared.
	return contextSettings{string(server), string(user)}
}
