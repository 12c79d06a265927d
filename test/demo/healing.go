package main

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/reflector/reflector/test/harness/cluster"
	"github.com/reflector/reflector/test/harness/faultproxy"
	"github.com/reflector/reflector/test/harness/rig"
)

func healing(r *rig.Rig, c *rig.Controller, server *cluster.Replica) {
	var pair rig.Data
	renew := func() {
		pair = newCertificate(r)
		r.Change("vault/wildcard-tls", rig.WithData(pair))
	}
	unready := func() {
		var body string
		timed("/readyz answers 503", func() { body = c.AwaitUnready("secrets watcher") })
		show(body)
	}
	arrived := func() {
		timed("the renewal reached both mirrors", func() {
			for _, app := range apps {
				r.AwaitData(app+"/wildcard-tls", pair)
			}
		})
	}
	recovered := func() {
		arrived()
		timed("/readyz answers 200, with no restart", c.AwaitReady)
	}

	heading("The API server's cache of Secrets freezes, though its watches look fine, and the certificate is renewed:")
	server.Freeze()
	renew()
	arrived()
	unready()
	server.Thaw()
	timed("the cache thaws, and /readyz answers 200, with no restart", c.AwaitReady)

	heading("The token is rotated, the old one gets 401, and the certificate is renewed:")
	c.RotateToken()
	renew()
	recovered()

	heading("The API server answers 503 to everything, and the certificate is renewed:")
	end := c.Proxy.Inject(faultproxy.Everything, faultproxy.Answer(http.StatusServiceUnavailable, 1))
	renew()
	unready()
	end()
	recovered()
}

// show indents a command's output.
func show(output string) {
	for line := range strings.Lines(output) {
		fmt.Print("      " + line)
	}
}
