package cluster

import (
	"context"
	"io"
	"net"
	"sync/atomic"

	"golang.org/x/time/rate"
)

// Balancer is a TCP load balancer. A connection stays with the server that it was first sent to.
type Balancer struct {
	// Address is its host and port.
	Address string

	backends atomic.Pointer[[]string]
	accepted atomic.Int64
	link     link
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
			backends := *b.backends.Load()
			turn := int(b.accepted.Add(1)) - 1
			go b.relay(client, backends[turn%len(backends)])
		}
	}()
	return b, nil
}

// SendTo changes where new connections go: to each of the backends in turn, beginning with the first.
func (b *Balancer) SendTo(backends ...string) {
	b.backends.Store(&backends)
	b.accepted.Store(0)
}

// Delivered counts the bytes that have gone to clients.
func (b *Balancer) Delivered() int64 { return b.link.bytes.Load() }

// Narrow limits the bytes a second that go to all clients together.
func (b *Balancer) Narrow(bytesPerSecond int) {
	b.link.limiter.Store(rate.NewLimiter(rate.Limit(bytesPerSecond), packetSize))
}

// ResetAll resets every connection, and from now on each new one as soon as it is accepted.
func (b *Balancer) ResetAll() { b.closeAll() }

// Stop closes the port too.
func (b *Balancer) Stop() {
	_ = b.listener.Close()
	b.closeAll()
}

func (b *Balancer) relay(client net.Conn, backend string) {
	defer client.Close()
	if tcp, ok := client.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	server, err := new(net.Dialer).DialContext(b.open, "tcp", backend)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(b.open, func() { _ = server.Close() })()
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	b.link.carry(b.open, client, server)
}

const packetSize = 4 << 10

// link is the way from all servers to all clients.
type link struct {
	bytes atomic.Int64
	// limiter holds nil while there is no limit.
	limiter atomic.Pointer[rate.Limiter]
}

func (l *link) carry(ctx context.Context, client io.Writer, server io.Reader) {
	packet := make([]byte, packetSize)
	for {
		n, err := server.Read(packet)
		if err != nil {
			return
		}
		if limiter := l.limiter.Load(); limiter != nil && limiter.WaitN(ctx, n) != nil {
			return
		}
		l.bytes.Add(int64(n))
		if _, err := client.Write(packet[:n]); err != nil {
			return
		}
	}
}
