package faults

import (
	"net/http"
	"time"

	"github.com/stretchr/testify/assert"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

var tokenScenarios = []Scenario{
	{Name: "token rotated", Play: func(s *Stage) { s.rotate(s.Link()) }},
	{Name: "token rotated, exec plugin", Play: func(s *Stage) {
		const version = "client.authentication.k8s.io/v1"
		link := s.Link()
		link.Authenticate(&clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: version, InteractiveMode: clientcmdapi.NeverExecInteractiveMode, Command: "/bin/sh",
			Args: []string{
				"-c",
				`read -r token <"$0"; printf '{"apiVersion":"` + version +
					`","kind":"ExecCredential","status":{"token":"%s"}}' "$token"`,
				link.TokenFile,
			},
		}})
		s.rotate(link)
	}},
	{Name: "token rotated, only writes get 401", Play: func(s *Stage) {
		c := s.start(s.Link())
		old := c.Proxy.Requests(faultproxy.Everything)[0].Token
		from := time.Now()
		c.WriteToken(c.Account.Token())
		c.Proxy.Inject(faultproxy.Writes.And(func(r faultproxy.Request) bool { return r.Token == old }),
			faultproxy.Answer(http.StatusUnauthorized, 0))
		s.change()
		s.healed(from, 2*time.Second)
		assert.Equal(s.T, 1, c.Proxy.Count(unauthorized))
	}},
	{Name: "token file briefly empty", Play: func(s *Stage) {
		c := s.start(s.Link())
		c.RevokeToken()
		c.WriteToken("")
		s.change()
		s.Until("the watchers are backing off", func() bool { return c.Proxy.Count(unauthorized) >= 36 })
		s.requireUnhealed()
		c.WriteToken(c.Account.Token())
		s.healed(time.Now(), 2*time.Second)
	}},
}

var unauthorized = faultproxy.Status(http.StatusUnauthorized)

func (s *Stage) rotate(link *Link) {
	c := s.start(link)
	from := time.Now()
	c.RotateToken()
	s.change()
	s.healed(from, 2*time.Second)
	assert.Positive(s.T, c.Metrics().Sum("reflector_token_refreshes_total"))
	// One refusal per connection, or two if it came before the new token.
	assert.LessOrEqual(s.T, c.Proxy.Count(unauthorized), 12)
}
