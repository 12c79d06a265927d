//go:build chart

package upgrade

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file lists a source for each sort of mirror that an earlier release can make.
// In all data, $ stands for the round of values that the sources are in.

// specimen is a source, with every mirror that comes of it.
type specimen struct {
	// since is the first release that can make these mirrors, if that is not the oldest.
	since   string
	kind    Kind
	source  string
	data    Data
	edits   []Edit
	mirrors []mirror
}

type mirror struct {
	key string
	// kind is set if it is not the source's.
	kind   Kind
	remote bool
	// stub is nil for an automatic mirror.
	stub []Edit
	data Data
	// own is a key of the data that a user adds, and lists in reflection-own-keys.
	own    string
	labels map[string]string
	// outlives is set for an automatic mirror that stays once its source has gone.
	outlives bool
}

var (
	twoKeys  = Data{"user": "user-$", "password": "password-$"}
	onlyUser = Data{"user": "user-$"}
	login    = Data{corev1.DockerConfigJsonKey: `{"auths":{"example.com":{"auth":"$"}}}`}
)

const declaredSources = `sources:
- kind: Secret
  namespace: vault
  name: declared
  annotations: {reflection-allowed: "true", reflection-auto-enabled: "true", reflection-allowed-namespaces: app}
`

// labelledNamespaces tell the lists and selectors of vault/selected apart. Only gold passes them all.
var labelledNamespaces = map[string][]Edit{
	"gold":      {Label("env", "prod"), Label("tier", "gold")},
	"plain":     {Label("env", "prod")},
	"stranger":  {Label("tier", "gold")},
	"excluded":  {Label("env", "prod"), Label("tier", "gold")},
	"unwilling": {Label("env", "prod"), Label("tier", "gold"), Annotate("reflection-auto-disabled", "true")},
}

func specimensOf(old release) []specimen {
	all := slices.Concat(specimensOfKind(Secret), specimensOfKind(ConfigMap), specimensOfSecrets)
	return slices.DeleteFunc(all, func(s specimen) bool { return !old.has(s.since) })
}

func specimensOfKind(kind Kind) []specimen {
	withOwnKey := Data{"user": "user-$", "password": "password-$", "store.jks": "mine"}
	copied := map[string]string{"team": "web"}
	return []specimen{
		{
			kind: kind, source: "vault/db", data: twoKeys,
			edits: []Edit{PushedTo("app,ops")},
			mirrors: []mirror{
				{key: "app/db", data: twoKeys},
				{key: "ops/db", data: twoKeys},
				{key: "app/direct", stub: []Edit{Reflects("vault/db")}, data: twoKeys},
				{key: "app/blank", stub: []Edit{Reflects("vault/db"), Annotate("reflected-version", "")}, data: twoKeys},
				{key: "ops/link", stub: []Edit{Reflects("vault/db"), AllowedIn("plain")}, data: twoKeys},
				{key: "plain/end", stub: []Edit{Reflects("ops/link")}, data: twoKeys},
				{
					key:  "ops/mapped",
					stub: []Edit{Reflects("vault/db"), Annotate("reflection-key-mapping", "password:PASS")},
					data: Data{"user": "user-$", "PASS": "password-$"},
				},
			},
		},
		{
			kind: kind, source: "vault/selected", data: twoKeys,
			edits: []Edit{
				PushedWhere("env=prod"),
				Annotate("reflection-allowed-namespaces", "app,ops"),
				Annotate("reflection-auto-namespaces", "app"),
				Annotate("reflection-auto-namespaces-selector", "tier=gold"),
				Annotate("reflection-excluded-namespaces", "excl.*"),
			},
			mirrors: []mirror{{key: "app/selected", data: twoKeys}, {key: "gold/selected", data: twoKeys}},
		},
		{
			kind: kind, source: "vault/shaped", data: twoKeys,
			edits: []Edit{
				PushedTo("app"),
				Annotate("reflection-name-override", "renamed"),
				Annotate("reflection-keys", "user"),
				Annotate("reflection-auto-key-mapping", "user:USER"),
				Label("team", "web"),
				Label("private", "here"),
				Annotate("reflection-labels", "true"),
				Annotate("reflection-labels-included", "team"),
				Note("owner", "web"),
				Note("private", "here"),
				Annotate("reflection-annotations", "true"),
				Annotate("reflection-annotations-included", "own.*"),
			},
			mirrors: []mirror{
				{key: "app/renamed", data: Data{"USER": "user-$"}, labels: copied},
				{key: "app/filtered", stub: []Edit{Reflects("vault/shaped")}, data: onlyUser, labels: copied},
			},
		},
		{
			since: "0.2.0", kind: kind, source: "vault/extended", data: twoKeys,
			edits: []Edit{PushedTo("app")},
			mirrors: []mirror{
				{key: "app/extended", data: withOwnKey, own: "store.jks", outlives: true},
				{key: "app/extended-stub", stub: []Edit{Reflects("vault/extended")}, data: withOwnKey, own: "store.jks"},
			},
		},
		{
			since: "0.2.0", kind: kind, source: "vault/precious", data: twoKeys,
			edits:   []Edit{PushedTo("app"), Annotate("reflection-keep-on-delete", "true")},
			mirrors: []mirror{{key: "app/precious", data: twoKeys, outlives: true}},
		},
		{
			since: "0.2.0", kind: kind, source: "vault/far", data: twoKeys,
			edits:   []Edit{PushedTo("app"), InClusters("edge")},
			mirrors: []mirror{{key: "app/far", data: twoKeys}, {key: "app/far", remote: true, data: twoKeys}},
		},
	}
}

var specimensOfSecrets = []specimen{
	{
		kind: Secret, source: "vault/typed", data: twoKeys,
		edits:   []Edit{PushedTo("app"), Type(corev1.SecretTypeBasicAuth)},
		mirrors: []mirror{{key: "app/typed", data: twoKeys}},
	},
	{
		since: "0.2.0", kind: Secret, source: "vault/public", data: twoKeys,
		edits: []Edit{
			AllowedIn("app"),
			Annotate("reflection-configmap-keys", "user"),
			Annotate("reflection-auto-configmap", "trust"),
		},
		mirrors: []mirror{
			{key: "app/trust", kind: ConfigMap, data: onlyUser},
			{key: "app/pulled", kind: ConfigMap, stub: []Edit{Annotate("reflects-secret", "vault/public")}, data: onlyUser},
		},
	},
	{
		since: "0.2.0", kind: Secret, source: "vault/registry", data: login,
		edits:   []Edit{PullSecret, PushedTo("app"), Annotate("reflection-service-accounts", "builder")},
		mirrors: []mirror{{key: "app/registry", data: login}},
	},
	{
		since: "0.2.0", kind: Secret, source: "vault/declared", data: twoKeys,
		mirrors: []mirror{{key: "app/declared", data: twoKeys}},
	},
}
