package annotation

import "strings"

// The prefixes of the annotations of two other controllers.
const (
	ReplicatorPrefix = "replicator.v1.mittwald.de/"
	KubedPrefix      = "kubed.appscode.com/"
)

// PeerTool names the other controller whose annotations an object has, or is empty.
func PeerTool(annotations map[string]string) (tool string) {
	for key := range annotations {
		if strings.HasPrefix(key, KubedPrefix) {
			return "kubed"
		}
		if strings.HasPrefix(key, ReplicatorPrefix) {
			tool = "kubernetes-replicator"
		}
	}
	return tool
}
