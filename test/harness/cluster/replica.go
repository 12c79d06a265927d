package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
)

// secretsPrefix starts the key of every Secret in etcd.
const secretsPrefix = "/registry/secrets/"

// Replica is a second API server on the cluster's etcd. It reaches etcd through a
// gRPC proxy, which can freeze or corrupt its cache of Secrets, or cut it off.
type Replica struct {
	// Address is its host and port.
	Address string

	process *Process
	proxy   *http.Server

	// frozen is held for writing while the cache is frozen.
	frozen    sync.RWMutex
	thaw      func()
	losing    atomic.Pointer[string]
	losingAll atomic.Bool
}

// StartReplica returns once the server is ready.
func (c *Cluster) StartReplica() (*Replica, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	var cleartext http.Protocols
	cleartext.SetUnencryptedHTTP2(true)
	transport := &http.Transport{Protocols: &cleartext}
	r := &Replica{Address: FreeAddress(), thaw: func() {}}
	silent := log.New(io.Discard, "", 0)
	r.proxy = &http.Server{Protocols: &cleartext, ErrorLog: silent, Handler: http.HandlerFunc(
		func(w http.ResponseWriter, request *http.Request) {
			sniffed := &secretsSniffer{ReadCloser: request.Body}
			request.Body = sniffed
			(&httputil.ReverseProxy{
				Rewrite:   func(out *httputil.ProxyRequest) { out.SetURL(&url.URL{Scheme: "http", Host: c.etcdAddress}) },
				Transport: transport, FlushInterval: -1, ErrorLog: silent,
				ModifyResponse: func(response *http.Response) error {
					if request.URL.Path == "/etcdserverpb.Watch/Watch" {
						response.Body = &etcdWatch{ReadCloser: response.Body, replica: r, ofSecrets: &sniffed.seen}
					}
					return nil
				},
			}).ServeHTTP(w, request)
		})}
	go func() { _ = r.proxy.Serve(listener) }()

	r.process, err = c.startAPIServer(r.Address, listener.Addr().String())
	if err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

// Freeze stalls the stream from etcd that feeds the server's cache of Secrets.
func (r *Replica) Freeze() {
	r.frozen.Lock()
	r.thaw = sync.OnceFunc(r.frozen.Unlock)
}

// Thaw undoes Freeze.
func (r *Replica) Thaw() { r.thaw() }

// LoseEvent keeps the next change of the Secret "namespace/name" from the server's cache.
func (r *Replica) LoseEvent(key string) { r.losing.Store(new(secretsPrefix + key)) }

// LoseAllEvents keeps every change of a Secret from the server's cache, whose revision still moves on.
func (r *Replica) LoseAllEvents() { r.losingAll.Store(true) }

// Lost reports whether LoseEvent has struck.
func (r *Replica) Lost() bool { return r.losing.Load() == nil }

// CutOff ends the server's connections to etcd, and refuses new ones.
func (r *Replica) CutOff() { _ = r.proxy.Close() }

// Stop ends the server.
func (r *Replica) Stop() {
	r.process.Kill()
	r.Thaw()
	r.CutOff()
}

// secretsSniffer notes whether a request to etcd names the Secrets.
type secretsSniffer struct {
	io.ReadCloser
	seen atomic.Bool
}

func (s *secretsSniffer) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if bytes.Contains(p[:n], []byte(secretsPrefix)) {
		s.seen.Store(true)
	}
	return n, err
}

// etcdWatch relays the answers of one watch, message by message.
type etcdWatch struct {
	io.ReadCloser
	replica   *Replica
	ofSecrets *atomic.Bool
	pending   bytes.Reader
}

func (w *etcdWatch) Read(p []byte) (int, error) {
	for w.pending.Len() == 0 {
		// A gRPC message starts with a flag and its length.
		message := make([]byte, 5)
		if _, err := io.ReadFull(w.ReadCloser, message); err != nil {
			return 0, err
		}
		message = append(message, make([]byte, binary.BigEndian.Uint32(message[1:]))...)
		if _, err := io.ReadFull(w.ReadCloser, message[5:]); err != nil {
			return 0, err
		}
		if !w.ofSecrets.Load() || w.replica.passes(message) {
			w.pending.Reset(message)
		}
	}
	return w.pending.Read(p)
}

// passes waits while the cache is frozen.
func (r *Replica) passes(message []byte) bool {
	r.frozen.RLock()
	defer r.frozen.RUnlock()
	if r.losingAll.Load() && bytes.Contains(message, []byte(secretsPrefix)) {
		return false
	}
	key := r.losing.Load()
	return key == nil || !bytes.Contains(message, []byte(*key)) || !r.losing.CompareAndSwap(key, nil)
}
