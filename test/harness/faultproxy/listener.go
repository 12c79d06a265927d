package faultproxy

import (
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
)

// listener keeps hold of its connections, so that faults can reach below TLS.
type listener struct {
	net.Listener
	mu    sync.Mutex
	conns map[*conn]struct{}
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, listener: l}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[c] = struct{}{}
	return c, nil
}

func (l *listener) open() []*conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.conns))
}

type conn struct {
	net.Conn
	listener *listener
	dropped  atomic.Bool
}

func (c *conn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.dropped.Load() {
			return n, err
		}
	}
}

func (c *conn) Write(p []byte) (int, error) {
	if c.dropped.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.conns, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}

// DropConnections makes every open connection swallow its traffic, both ways,
// as a firewall does that has forgotten it. New ones work.
func (p *Proxy) DropConnections() {
	for _, c := range p.listener.open() {
		c.dropped.Store(true)
	}
}

// ResetConnections closes every open connection.
func (p *Proxy) ResetConnections() {
	for _, c := range p.listener.open() {
		_ = c.Close()
	}
}

// Connections counts those that are open.
func (p *Proxy) Connections() int { return len(p.listener.open()) }
