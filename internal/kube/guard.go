package kube

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// responseGuard keeps client-go from waiting where the caller should decide.
type responseGuard struct{ next http.RoundTripper }

func (g responseGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := g.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// client-go would retry each such request ten times on its own. As an
	// error, it reaches a caller that can pause all of its requests at once.
	if after := response.Header.Get("Retry-After"); after != "" && response.StatusCode >= http.StatusTooManyRequests {
		_ = response.Body.Close()
		seconds, _ := strconv.Atoi(after)
		return nil, apierrors.NewGenericServerResponse(response.StatusCode, request.Method, schema.GroupResource{}, "", "", seconds, false)
	}
	if kind := response.Header.Get("Content-Type"); strings.Contains(kind, "protobuf") && strings.Contains(kind, "stream=watch") {
		response.Body = &frameGuard{ReadCloser: response.Body}
	}
	return response, nil
}

// maxFrame is well above the largest object that an API server stores.
const maxFrame = 16 << 20

var errGarbage = errors.New("garbage in the stream")

// frameGuard checks the length that precedes each event of a protobuf watch.
// Given garbage for a length, client-go would wait for gigabytes, and swallow
// every event meanwhile.
type frameGuard struct {
	io.ReadCloser
	header    int // bytes of the length that have been read
	remaining int64
}

func (f *frameGuard) Read(p []byte) (int, error) {
	n, err := f.ReadCloser.Read(p)
	for i := 0; i < n; {
		if f.header < 4 {
			f.remaining = f.remaining<<8 | int64(p[i])
			f.header++
			i++
			if f.remaining<<(8*(4-f.header)) > maxFrame {
				return 0, errGarbage
			}
		} else {
			skip := min(f.remaining, int64(n-i))
			f.remaining -= skip
			i += int(skip)
		}
		if f.header == 4 && f.remaining == 0 {
			f.header = 0
		}
	}
	return n, err
}
