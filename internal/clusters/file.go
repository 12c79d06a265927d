package clusters

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/internal/display"
)

// errEmptyFile is for a file that does not even say that it has no contexts.
var errEmptyFile = errors.New("--clusters-kubeconfig: the file is empty, or has been cut short; " +
	"restore it, or to leave every cluster, write \"contexts: []\"")

// clustersFile is --clusters-kubeconfig. Parsing is most of what a hub does at rest, so it is done once for each text.
type clustersFile struct {
	path string

	text   []byte
	parsed *clientcmdapi.Config
	err    error
}

// read reports whether the text differs from the last.
func (f *clustersFile) read() (changed bool) {
	text, err := os.ReadFile(f.path)
	if err == nil && f.text != nil && bytes.Equal(text, f.text) {
		return false
	}
	f.text = text
	if err == nil {
		f.parsed, f.err = parseFile(f.path, text)
	} else {
		f.text = nil
		f.err = unreadable(err)
	}
	return true
}

func unreadable(err error) error {
	return fmt.Errorf("--clusters-kubeconfig: %w; give a file such as kubectl config view --flatten prints",
		withoutValues(err))
}

// load is clientcmd.LoadFromFile for a text that has been read. Paths in the file count from its folder.
func load(path string, text []byte) (*clientcmdapi.Config, error) {
	file, err := clientcmd.Load(text)
	if err != nil {
		return nil, err
	}
	for _, cluster := range file.Clusters {
		cluster.LocationOfOrigin = path
	}
	for _, user := range file.AuthInfos {
		user.LocationOfOrigin = path
	}
	return file, clientcmd.ResolveLocalPaths(file)
}

func parseFile(path string, text []byte) (*clientcmdapi.Config, error) {
	file, err := load(path, text)
	switch {
	case err != nil:
		return nil, unreadable(err)
	case file.Contexts[""] != nil:
		return nil, errors.New("--clusters-kubeconfig: a context has no name; give each one its cluster's")
	case len(file.Contexts) > 0:
		return file, nil
	case len(file.Clusters) > 0:
		return nil, errors.New("--clusters-kubeconfig: the file has clusters but no context; add one for each cluster")
	case !hasKeyContexts(text):
		return nil, errEmptyFile
	default:
		return file, nil
	}
}

func hasKeyContexts(text []byte) bool {
	var file struct {
		Contexts json.RawMessage `json:"contexts"`
	}
	return yaml.Unmarshal(text, &file) == nil && file.Contexts != nil
}

// missingPart returns an error for a context that names a cluster or a user which the file lacks.
// client-go would connect to localhost, or with no credentials.
func missingPart(file *clientcmdapi.Config, name string) error {
	const format = "--clusters-kubeconfig has no %s %s, as if it had been cut short"
	switch context := file.Contexts[name]; {
	case file.Clusters[context.Cluster] == nil:
		return fmt.Errorf(format, "cluster", display.Quote(context.Cluster))
	case context.AuthInfo != "" && file.AuthInfos[context.AuthInfo] == nil:
		return fmt.Errorf(format, "user", display.Quote(context.AuthInfo))
	default:
		return nil
	}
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
