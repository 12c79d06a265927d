package config

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/mirror/rules/pattern"
)

func TestGlobs(t *testing.T) {
	globs, err := ParseGlobs("Kube-*, a?c")
	require.NoError(t, err)
	for name, want := range map[string]bool{"kube-system": true, "abc": true, "ac": false, "my-kube-x": false} {
		assert.Equal(t, want, globs.Match(name), name)
	}
	_, err = ParseGlobs("team-.*")
	assert.ErrorContains(t, err, `"team-.*"`)
}

func FuzzGlobs(f *testing.F) {
	for _, text := range []string{"kube-*, a?c", "!kube-*", "*,!a*", ",", "!", "[a]", "App"} {
		f.Add(text, "abc")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		if names, err := ParseNamespaces(text); err == nil {
			require.Equal(t, strings.TrimSpace(text) == "", names == nil, "only a blank means everywhere")
		}
		selection, err := ParseSelection(text)
		if err != nil || validation.IsDNS1123Label(name) != nil {
			return
		}
		var admits, admitted, denied bool
		for _, entry := range pattern.SplitNames(strings.ToLower(text)) {
			glob, denies := strings.CutPrefix(entry, "!")
			matches := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(glob) + "$").MatchString(name)
			admits = admits || !denies
			admitted = admitted || !denies && matches
			denied = denied || denies && matches
		}
		require.Equal(t, (admitted || !admits) && !denied, selection.Admits(name))
	})
}
