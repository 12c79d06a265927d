package faults

import (
	"net/http"
	"time"

	. "github.com/reflector/reflector/test/harness/rig"
)

// A binary built with the tag "faults" breaks on mirrors in these namespaces.
var workerScenarios = []Scenario{
	{Name: "a worker wedges", Play: func(s *Stage) {
		c, from := s.breakWorker("fault-wedge")
		c.AwaitStatus("/healthz", http.StatusServiceUnavailable, "secrets worker: wedged")
		s.took("liveness fails", time.Since(from), 65*time.Second)
	}},
	{Name: "a work item panics", Play: func(s *Stage) {
		c, _ := s.breakWorker("fault-panic")
		s.Until("it is retried", func() bool { return len(c.Lines("panicked", "fault-panic/broken")) > 1 })
		s.requireStatus(c, "/healthz", http.StatusOK)
	}},
}

func (s *Stage) breakWorker(namespace string) (*Controller, time.Time) {
	s.Namespace(namespace)
	c := s.start(s.Link(), s.flags()...)
	from := time.Now()
	s.Create("vault/broken", Value("one"), PushedTo(namespace+",ops"))
	s.Await("ops/broken", "one")
	s.change()
	s.Await("app/site", "1")
	s.took("the others proceed", time.Since(from), 6*time.Second)
	return c, from
}
