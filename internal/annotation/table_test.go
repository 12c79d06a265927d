package annotation

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestEveryRowIsComplete(t *testing.T) {
	seen := sets.New[Key]()
	for _, row := range Table {
		assert.False(t, seen.Has(row.Key), "%s is defined twice", row.Key)
		seen.Insert(row.Key)
		assert.NotZero(t, row.On, row.Key)
		assert.Equal(t, row.On == Mark, row.Syntax == 0, "%s: only a mark has no syntax", row.Key)
	}
}

func TestTypoOfAnyAnnotationIsRecognised(t *testing.T) {
	for _, row := range Table {
		name := row.Key.Name()
		for _, typo := range []Key{
			Key(Prefix + name[1:]),
			Key(Prefix + strings.ToUpper(name)),
			Key(Prefix + strings.ReplaceAll(name, "-", "_") + "_"),
			Key("reflector.v1.k8s.emberstack.io/" + name),
		} {
			assert.Equal(t, []Key{typo}, Unknown(map[string]string{string(typo): "x", string(row.Key): "x", "theirs": "x"}))
			assert.Equal(t, row.Key, typo.Nearest(), typo)
			assert.True(t, typo.Resembles(row), typo)
		}
	}
}

func TestOnlyARestrictionIsRecognisedFromAfar(t *testing.T) {
	assert.True(t, Key(Prefix+"reflection-namespaces").Resembles(AllowedNamespaces.Row()))
	assert.True(t, Key(Prefix+"reflection-allowed-keys").Resembles(Keys.Row()))
	assert.False(t, Key(Prefix+"reflection-enabled").Resembles(AutoEnabled.Row()))
}
