package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"sync"
)

// Process is a child that does not outlive its parent.
type Process struct {
	*exec.Cmd
	// Exited is closed once the process has ended.
	Exited chan struct{}
	log    string
}

// Spawn starts the command with its output appended to a file.
func Spawn(cmd *exec.Cmd, log string) (*Process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stdout = out
	cmd.Stderr = out
	tieToParent(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{Cmd: cmd, Exited: make(chan struct{}), log: log}
	go func() {
		_ = cmd.Wait()
		close(p.Exited)
	}()
	return p, nil
}

// Kill ends the process at once, and waits for it. A nil Process has ended.
func (p *Process) Kill() {
	if p != nil {
		_ = p.Process.Kill()
		<-p.Exited
	}
}

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.Exited:
		return false
	default:
		return true
	}
}

// Log returns all that the process has printed.
func (p *Process) Log() string {
	content, _ := os.ReadFile(p.log)
	return string(content)
}

var handedOut sync.Map

// FreeAddress returns a loopback address below the ephemeral ports, so that no
// outgoing connection takes it while its server is down.
func FreeAddress() string {
	for {
		address := fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(20000))
		if _, taken := handedOut.LoadOrStore(address, true); taken {
			continue
		}
		if listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address); err == nil {
			_ = listener.Close()
			return address
		}
	}
}
