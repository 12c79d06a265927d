package kube

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type metrics struct {
	refreshes prometheus.Counter
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	return &metrics{
		refreshes: factory.NewCounter(prometheus.CounterOpts{
			Name: "reflector_token_refreshes_total", Help: "Times that credentials were read again after a 401.",
		}),
		requests: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "rest_client_requests_total", Help: "Requests to the API server.",
		}, []string{"code", "method", "host"}),
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "rest_client_request_duration_seconds", Help: "Time until the API server began to answer.",
		}, []string{"verb", "host"}),
	}
}

// measure counts every attempt, which client-go's own hooks, being further out, would not.
func (m *metrics) measure(next http.RoundTripper) http.RoundTripper {
	return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
		start := time.Now()
		response, err := next.RoundTrip(request)
		code := "<error>"
		if err == nil {
			code = strconv.Itoa(response.StatusCode)
		}
		m.requests.WithLabelValues(code, request.Method, request.URL.Host).Inc()
		m.durations.WithLabelValues(request.Method, request.URL.Host).Observe(time.Since(start).Seconds())
		return response, err
	})
}
