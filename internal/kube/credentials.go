package kube

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// tokenFile is a bearer token that something else rotates.
type tokenFile struct {
	path string

	mu     sync.Mutex
	token  string
	readAt time.Time
}

// current keeps the last good token while the file is missing or empty.
func (f *tokenFile) current(maxAge time.Duration) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) >= maxAge {
		content, err := os.ReadFile(f.path) //nolint:gosec // The path is the user's own setting.
		if token := strings.TrimSpace(string(content)); err == nil && token != "" {
			f.token = token
			f.readAt = time.Now()
		}
	}
	return f.token
}

// reauthenticator answers a 401 with fresh credentials and one more try. An
// exec plugin, further in, reruns itself when it sees the 401.
type reauthenticator struct {
	next      http.RoundTripper
	token     *tokenFile // nil with other credentials
	refreshes prometheus.Counter
}

func (r *reauthenticator) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.send(request.Clone(request.Context()), time.Minute)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	retry := request.Clone(request.Context())
	if request.GetBody != nil {
		retry.Body, err = request.GetBody()
		if err != nil {
			return response, nil //nolint:nilerr // The 401 says more than the failure to retry it.
		}
	}
	_ = response.Body.Close()
	r.refreshes.Inc()
	return r.send(retry, 0)
}

func (r *reauthenticator) send(request *http.Request, maxTokenAge time.Duration) (*http.Response, error) {
	if r.token != nil {
		request.Header.Set("Authorization", "Bearer "+r.token.current(maxTokenAge))
	}
	return r.next.RoundTrip(request)
}
