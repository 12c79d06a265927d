package template

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still give another.
	m.Run()
}

// values counts how often a value is read.
type values struct {
	byKey map[string]string
	reads int
}

func (v *values) Value(key string) []byte {
	v.reads++
	return []byte(v.byKey[key])
}

func (v *values) ValueSize(key string) int { return len(v.byKey[key]) }

const noLimit = 1 << 30

func render(t require.TestingT, text string, byKey map[string]string) string {
	parsed, mistake := Parse(text)
	require.Nil(t, mistake, text)
	output, err := parsed.Render(&values{byKey: byKey}, noLimit)
	require.NoError(t, err, text)
	return string(output)
}

func TestRender(t *testing.T) {
	byKey := map[string]string{
		"password": "p@ss/w rd", "tls.crt": "a\n\"b\"\\<é>", "trap": "$(admin) $$", "admin": "root", "plus": "a+b:c&d=~",
		"empty": "", "bytes": "\xff\xfe",
	}
	for text, want := range map[string]string{
		"postgres://app:$(password | url)@db/app": "postgres://app:p%40ss%2Fw%20rd@db/app",
		"$(password)$(password|url)":              "p@ss/w rdp%40ss%2Fw%20rd",
		"$( plus\t|\nurl )":                       "a%2Bb%3Ac%26d%3D~",
		`"$(tls.crt | json)"`:                     `"a\n\"b\"\\<é>"`,
		"$(bytes | base64) $(bytes | url)":        "//4= %FF%FE",
		"$(bytes | base64 | url)":                 "%2F%2F4%3D",
		"$(trap)":                                 "$(admin) $$",
		"$$(admin) $$$(admin) $$$$":               "$(admin) $root $$",
		" (a|b) {{ .x }}[$(empty | json)]\n":      " (a|b) {{ .x }}[]\n",
	} {
		assert.Equal(t, want, render(t, text, byKey), text)
	}
}

func TestMistakesNameThePlaceAndTheFix(t *testing.T) {
	for text, want := range map[string]Mistake{
		"é$(a":                      {"at character 2, a $( is not closed", "add the )"},
		"$(a)${b}":                  {"at character 5, a $ has no (", "write $(key)"},
		"5$":                        {"at character 2, a $ has no (", "$$ for a dollar sign"},
		"$()":                       {"holds no valid key", "$(key | url)"},
		"$(a b)":                    {"holds no valid key", "$(key | url)"},
		"$($(a))":                   {"holds no valid key", "$(key | url)"},
		"$(| url)":                  {"holds no valid key", "$(key | url)"},
		"$(a | URL)":                {`"URL" is not an escape`, "base64, json, url"},
		"$(a |)":                    {`"" is not an escape`, "base64, json, url"},
		"$(a | url | url|url| url)": {"more than 3 escapes", "fewer"},
	} {
		parsed, mistake := Parse(text)
		assert.Nil(t, parsed, text)
		require.NotNil(t, mistake, text)
		assert.Contains(t, mistake.Cause, want.Cause, text)
		assert.Contains(t, mistake.Fix, want.Fix, text)
	}
}

func TestJSONRefusesBytesThatItWouldChange(t *testing.T) {
	parsed, _ := Parse("$(a | json)")
	output, err := parsed.Render(&values{byKey: map[string]string{"a": "\xff"}}, noLimit)
	require.ErrorIs(t, err, ErrNotText)
	assert.Nil(t, output)
}

func TestLargeOutputIsRefusedBeforeItIsBuilt(t *testing.T) {
	const limit = 1 << 20
	byKey := map[string]string{"half": strings.Repeat("x", limit/2), "tenth": strings.Repeat("/", limit/10)}
	for text, reads := range map[string]int{
		strings.Repeat("$(half)", 9000):         0,
		"$(half)$(half)x":                       0,
		strings.Repeat("$(tenth|url|url)", 9):   3,
		strings.Repeat("$(tenth | base64)", 10): 1,
	} {
		parsed, _ := Parse(text)
		given := &values{byKey: byKey}
		_, err := parsed.Render(given, limit)
		require.ErrorIs(t, err, ErrTooLarge)
		assert.LessOrEqual(t, given.reads, reads, text[:14])
	}
}

// unescape undoes an escape, with a decoder that knows nothing of this package.
func unescape(t *rapid.T, name, text string) (value string) {
	var err error
	switch name {
	case "url":
		value, err = url.PathUnescape(text)
		require.NotRegexp(t, `[^\w.~%-]`, text)
	case "json":
		err = json.Unmarshal([]byte(`"`+text+`"`), &value)
	default:
		var decoded []byte
		decoded, err = base64.StdEncoding.DecodeString(text)
		value = string(decoded)
	}
	require.NoError(t, err)
	return value
}

func TestAnyTextAndAnyValueComeBackFromTheOutput(t *testing.T) {
	tricky := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("$()| a\"\\%+\n"))))
	rapid.Check(t, func(t *rapid.T) {
		before := tricky.Draw(t, "before")
		after := tricky.Draw(t, "after")
		value := tricky.Draw(t, "value")
		key := rapid.StringMatching(`\w[\w.-]{0,8}`).Draw(t, "key")
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"url", "json", "base64"}), 0, MaxEscapes).Draw(t, "escapes")
		bar := rapid.SampledFrom([]string{"|", " | "}).Draw(t, "bar")
		asText := strings.NewReplacer("$", "$$").Replace
		text := asText(before) + "$(" + strings.Join(append([]string{key}, names...), bar) + ")" + asText(after)

		output := render(t, text, map[string]string{key: value})
		require.True(t, strings.HasPrefix(output, before) && strings.HasSuffix(output, after), output)
		escaped := output[len(before) : len(output)-len(after)]
		for i := range names {
			escaped = unescape(t, names[len(names)-1-i], escaped)
		}
		require.Equal(t, value, escaped)

		parsed, _ := Parse(text)
		require.Equal(t, []string{key}, parsed.Inputs())
		limit := rapid.IntRange(max(0, len(output)-2), len(output)+2).Draw(t, "limit")
		_, err := parsed.Render(&values{byKey: map[string]string{key: value}}, limit)
		require.Equal(t, len(output) > limit, err != nil, "the limit is exact")
	})
}

func FuzzTemplate(f *testing.F) {
	for _, text := range []string{"a$(b | url)c", "$$$(a|json|base64)", "$(", "${a}", "$(a|)", "$($(a))"} {
		f.Add(text, "$(a) \xff")
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		parsed, mistake := Parse(text)
		require.NotEqual(t, parsed == nil, mistake == nil)
		if mistake != nil {
			require.NotEmpty(t, mistake.Fix)
			require.Contains(t, text, "$")
			return
		}
		given := &values{byKey: map[string]string{}}
		for _, key := range parsed.Inputs() {
			require.Contains(t, text, key)
			given.byKey[key] = value
		}
		const limit = 200
		output, err := parsed.Render(given, limit)
		require.LessOrEqual(t, len(output), limit)
		require.True(t, err == nil || output == nil, "no half-rendered output")
		if err == nil && parsed.Inputs() == nil {
			require.Equal(t, strings.ReplaceAll(text, "$$", "$"), string(output))
		}
	})
}
