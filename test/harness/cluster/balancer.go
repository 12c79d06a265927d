package cluster

import (
	"context"
	"io"
	"net"
	"sync/atomic"
)

// Balancer is a TCP load balancer. A connection stays with the server that it was first sent to.
type Balancer struct {
	// Address is its host and port.
	Address string

	backend atomic.Pointer[string]
	// open ends every present connection when it is cancelled.
	open     context.Context
	closeAll context.CancelFunc
	listener net.Listener
}

// StartBalancer sends connections to the backend.
func StartBalancer(backend string) (*Balancer, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	b := &Balancer{Address: listener.Addr().String(), listener: listener}
	b.open, b.closeAll = context.WithCancel(context.Background())
	b.SendTo(backend)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go b.relay(client)
		}
	}()
	return b, nil
}

// SendTo changes where new connections go.
func (b *Balancer) SendTo(backend string) { b.backend.Store(&backend) }

// ResetAll resets every connection, and from now on each new one as soon as it is accepted.
func (b *Balancer) ResetAll() { b.closeAll() }

// Stop closes the port too.
func (b *Balancer) Stop() {
	_ = b.listener.Close()
	b.closeAll()
}

func (b *Balancer) relay(client net.Conn) {
	defer client.Close()
	if tcp, ok := client.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	server, err := new(net.Dialer).DialContext(b.open, "tcp", *b.backend.Load())
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(b.open, func() { _ = server.Close() })()
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
