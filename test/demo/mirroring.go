package main

import (
	"fmt"
	"time"

	"github.com/reflector/reflector/test/harness/rig"
)

var apps = []string{"app-blue", "app-green"}

func heading(text string) { fmt.Printf("\n%s\n", text) }

// timed prints what has come true, and how long the wait for it was.
func timed(what string, wait func()) {
	start := time.Now()
	wait()
	fmt.Printf("  ✓ %-62s %s\n", what, time.Since(start).Round(time.Millisecond))
}

func awaitApps(r *rig.Rig, name, verb string, data rig.Data) {
	for _, app := range apps {
		timed(fmt.Sprintf("%s %s/%s %s", r.Kind.Singular(), app, name, verb), func() { r.AwaitData(app+"/"+name, data) })
	}
}

func newCertificate(r *rig.Rig) rig.Data {
	return r.KeyPair("*.example.com", time.Now().Add(90*24*time.Hour))
}

func mirroring(secrets *rig.Rig) {
	configMaps := secrets.As(rig.ConfigMap)

	heading("Annotate a TLS Secret and a ConfigMap in vault:")
	for _, line := range []string{
		`reflection-allowed: "true"`, `reflection-allowed-namespaces: "app-.*"`, `reflection-auto-enabled: "true"`,
	} {
		fmt.Println("    " + rig.Prefix + line)
	}
	pair := newCertificate(secrets)
	settings := rig.Data{"colour": "blue"}
	secrets.Create("vault/wildcard-tls", rig.TLS(pair), rig.PushedTo("app-.*"))
	awaitApps(secrets, "wildcard-tls", "arrived", pair)
	configMaps.Create("vault/settings", rig.WithData(settings), rig.PushedTo("app-.*"))
	awaitApps(configMaps, "settings", "arrived", settings)
	secrets.Absent("other/wildcard-tls")

	heading("Renew the certificate, and change the settings:")
	pair = newCertificate(secrets)
	settings = rig.Data{"colour": "green"}
	secrets.Change("vault/wildcard-tls", rig.WithData(pair))
	awaitApps(secrets, "wildcard-tls", "followed", pair)
	configMaps.Change("vault/settings", rig.WithData(settings))
	awaitApps(configMaps, "settings", "followed", settings)

	heading("Delete a mirror of each:")
	secrets.Delete("app-blue/wildcard-tls")
	timed("secret app-blue/wildcard-tls came back", func() { secrets.AwaitData("app-blue/wildcard-tls", pair) })
	configMaps.Delete("app-green/settings")
	timed("configmap app-green/settings came back", func() { configMaps.AwaitData("app-green/settings", settings) })
}
