package cluster

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConnectionStaysWithItsFirstBackend(t *testing.T) {
	backend := func(name string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, name)
		}))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	balancer, err := StartBalancer(backend("first"))
	require.NoError(t, err)
	defer balancer.Stop()
	// One connection at most, so that a second request waits for the first one's to be free.
	client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: 1}}
	ask := func(client *http.Client) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+balancer.Address, http.NoBody)
		require.NoError(t, err)
		response, err := client.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		name, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(name)
	}

	assert.Equal(t, "first", ask(client))
	balancer.SendTo(backend("second"))
	assert.Equal(t, "first", ask(client))
	assert.Equal(t, "second", ask(&http.Client{Transport: &http.Transport{}}))
}
