// Package faultproxy stands between a client and a real API server, on TLS and
// HTTP/2. It records each request, and injects faults.
package faultproxy

import (
	"bytes"
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// Proxy passes each client's own credentials on.
type Proxy struct {
	URL string
	CA  []byte

	server   *httptest.Server
	listener *listener
	upstream *url.URL
	forward  http.RoundTripper
	closing  context.CancelFunc

	mu       sync.Mutex
	rules    []*rule
	requests []*Request
	streams  map[*stream]struct{}
	// rewrite is nil unless requests are changed on their way to the server.
	rewrite func(*http.Request)
}

// Start listens on a loopback address, such as "127.0.0.1:0".
func Start(address string, server *rest.Config) (*Proxy, error) {
	upstream, err := url.Parse(server.Host)
	if err != nil {
		return nil, err
	}
	forward, err := rest.TransportFor(rest.AnonymousClientConfig(server))
	if err != nil {
		return nil, err
	}
	ctx, closing := context.WithCancel(context.Background())
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		closing()
		return nil, err
	}
	p := &Proxy{
		upstream: upstream, forward: forward, closing: closing, streams: map[*stream]struct{}{},
		listener: &listener{Listener: socket, conns: map[*conn]struct{}{}},
	}
	p.server = &httptest.Server{Listener: p.listener, EnableHTTP2: true, Config: &http.Server{
		Handler: http.HandlerFunc(p.serve), ErrorLog: silent, BaseContext: func(net.Listener) context.Context { return ctx },
	}}
	p.server.StartTLS()
	p.URL = p.server.URL
	p.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	return p, nil
}

var silent = log.New(io.Discard, "", 0)

// Close ends every connection.
func (p *Proxy) Close() {
	p.closing()
	_ = p.listener.Close()
	p.ResetConnections()
	p.server.Close()
}

// Requests returns the matching requests so far, oldest first.
func (p *Proxy) Requests(match Match) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	var found []Request
	for _, request := range p.requests {
		if match(*request) {
			found = append(found, *request)
		}
	}
	return found
}

// Count is the number of Requests.
func (p *Proxy) Count(match Match) int { return len(p.Requests(match)) }

// Watching counts the matching watches that are open and deliver events.
func (p *Proxy) Watching(match Match) (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for s := range p.streams {
		if match(s.request) && !s.silenced.Load() {
			n++
		}
	}
	return n
}

// Silenced counts the watches that are open and deliver nothing.
func (p *Proxy) Silenced() (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for s := range p.streams {
		if s.silenced.Load() {
			n++
		}
	}
	return n
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	request := parseRequest(r)
	record := request
	p.mu.Lock()
	p.requests = append(p.requests, &record)
	rewrite := p.rewrite
	p.mu.Unlock()
	answered := func(status int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		record.Status = status
	}

	switch fault := p.take(request, Fault.onRequest); {
	case fault.hang:
		<-r.Context().Done()
		return
	case fault.late:
		timeout, _ := time.ParseDuration(request.Query.Get("timeout"))
		select {
		case <-time.After(timeout):
		case <-r.Context().Done():
		}
		panic(http.ErrAbortHandler)
	case fault.status != 0:
		answered(fault.status)
		fault.answer(w)
		return
	case fault.delay > 0:
		select {
		case <-time.After(fault.delay):
		case <-r.Context().Done():
			return
		}
	case fault.release != nil:
		select {
		case <-fault.release:
		case <-r.Context().Done():
			return
		}
	}

	(&httputil.ReverseProxy{
		Rewrite: func(out *httputil.ProxyRequest) {
			out.SetURL(p.upstream)
			if rewrite != nil {
				rewrite(out.Out)
			}
		},
		Transport: p.forward, ErrorLog: silent,
		ModifyResponse: func(response *http.Response) error {
			answered(response.StatusCode)
			if request.Verb == "watch" && response.StatusCode == http.StatusOK {
				response.Body = p.relay(r.Context(), request, response)
				return nil
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			response.Body = io.NopCloser(bytes.NewReader(body))
			p.mu.Lock()
			defer p.mu.Unlock()
			record.Bytes = len(body)
			return err
		},
	}).ServeHTTP(w, r)
}

type rule struct {
	match Match
	fault Fault
}

// Inject applies the fault to matching requests, and to matching watches that
// are already open, until end is called.
func (p *Proxy) Inject(match Match, fault Fault) (end func()) {
	added := &rule{match, fault}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, added)
	for s := range p.streams {
		if match(s.request) {
			s.suffer(fault)
		}
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.remove(added)
	}
}

func (p *Proxy) remove(r *rule) {
	p.rules = slices.DeleteFunc(p.rules, func(other *rule) bool { return other == r })
}

// Pending counts the faults that are still in force.
func (p *Proxy) Pending() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.rules)
}

// take returns the first fault that applies, or the zero Fault.
func (p *Proxy) take(request Request, applies func(Fault) bool) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.rules {
		if r.match(request) && applies(r.fault) {
			if r.fault.once {
				p.remove(r)
			}
			return r.fault
		}
	}
	return Fault{}
}
