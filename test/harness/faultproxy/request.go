package faultproxy

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// Request is a request to the API server, in Kubernetes's terms.
type Request struct {
	At                              time.Time
	Verb, Resource, Namespace, Name string
	Query                           url.Values
	Token                           string
	// Connection is the client's address and port.
	Connection string
	// MetadataOnly is set when the answer will hold no data.
	MetadataOnly bool
	// Status is zero until there is an answer.
	Status int
	// Bytes is the size of the answer, unless that is a watch.
	Bytes int
}

func parseRequest(r *http.Request) Request {
	request := Request{
		At:           time.Now(),
		Connection:   r.RemoteAddr,
		Query:        r.URL.Query(),
		Token:        strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "),
		MetadataOnly: strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata"),
	}
	path := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	prefix := 2 // api/v1
	if path[0] == "apis" {
		prefix++
	}
	path = path[min(prefix, len(path)):]
	if len(path) > 2 && path[0] == "namespaces" {
		request.Namespace = path[1]
		path = path[2:]
	}
	path = append(path, "", "")
	request.Resource = path[0]
	request.Name = path[1]
	if request.Resource == "namespaces" {
		request.Namespace = request.Name // As RBAC sees it.
	}

	switch {
	case r.Method == http.MethodPost:
		request.Verb = "create"
		request.Name = nameInBody(r)
	case r.Method == http.MethodPut:
		request.Verb = "update"
	case r.Method != http.MethodGet, request.Name != "":
		request.Verb = strings.ToLower(r.Method)
	case request.Query.Get("watch") == "true":
		request.Verb = "watch"
	default:
		request.Verb = "list"
	}
	return request
}

// nameInBody leaves the body to be read again.
func nameInBody(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	decoded, _, _ := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if object, ok := decoded.(metav1.Object); ok {
		return object.GetName()
	}
	return ""
}

// Match picks requests.
type Match func(Request) bool

// Everything matches every request.
func Everything(Request) bool { return true }

// Resource matches requests for any of the resources.
func Resource(resources ...string) Match {
	return func(r Request) bool { return slices.Contains(resources, r.Resource) }
}

// Verb matches requests with any of the verbs.
func Verb(verbs ...string) Match {
	return func(r Request) bool { return slices.Contains(verbs, r.Verb) }
}

// In matches requests within the namespace.
func In(namespace string) Match { return func(r Request) bool { return r.Namespace == namespace } }

// Since matches requests that arrive after t.
func Since(t time.Time) Match { return func(r Request) bool { return r.At.After(t) } }

// Status matches requests that got this answer.
func Status(code int) Match { return func(r Request) bool { return r.Status == code } }

// Watches matches the watches of any of the resources.
func Watches(resources ...string) Match { return Verb("watch").And(Resource(resources...)) }

// Writes matches attempts to change a Secret or a ConfigMap.
var Writes = Verb("create", "update", "patch", "delete").And(Resource("secrets", "configmaps")).
	And(func(r Request) bool { return !r.Query.Has("dryRun") })

// ContentReads matches the reads of Secrets and ConfigMaps that fetch their data.
var ContentReads = Verb("get", "list").And(Resource("secrets", "configmaps")).And(func(r Request) bool {
	return !r.MetadataOnly
})

// FreshnessChecks matches the lists of one absent name by which a watcher learns etcd's revision.
func FreshnessChecks(r Request) bool {
	return r.Verb == "list" && r.Query.Get("fieldSelector") == "metadata.name=reflector-freshness-check"
}

// Probes matches the requests by which the controller learns whether the server answers at all.
func Probes(r Request) bool { return r.Resource == "" }

// SpotChecks matches the lists of one object's metadata by which the controller compares its cache with etcd.
func SpotChecks(r Request) bool {
	return r.Verb == "list" && r.MetadataOnly && r.Query.Has("resourceVersionMatch")
}

// Lists matches the lists of the resource, but for FreshnessChecks and SpotChecks.
func Lists(resource string) Match {
	return Verb("list").And(Resource(resource)).And(Not(FreshnessChecks)).And(Not(SpotChecks))
}

// Upkeep matches what the controller asks at rest: watches, FreshnessChecks, SpotChecks,
// and whether Certificates are installed. After a hang it also sends Probes.
func Upkeep(r Request) bool {
	return r.Verb == "watch" || FreshnessChecks(r) || SpotChecks(r) || r.Resource == "certificates" || Probes(r)
}

// Not matches what m does not.
func Not(m Match) Match { return func(r Request) bool { return !m(r) } }

// And matches what both match.
func (m Match) And(other Match) Match { return func(r Request) bool { return m(r) && other(r) } }
