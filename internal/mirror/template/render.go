package template

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"unicode/utf8"
)

// The errors of Render.
var (
	ErrTooLarge = errors.New("the output would pass the limit")
	ErrNotText  = errors.New("the escape json needs UTF-8")
)

// Values has a value for each of a template's Inputs.
type Values interface {
	Value(key string) []byte
	ValueSize(key string) int
}

// Render returns the whole output, of at most limit bytes, or none. A value is never read as a template.
func (t *Template) Render(values Values, limit int) ([]byte, error) {
	// No escape shortens a value. So this sum is the least that the output can be, and costs no memory.
	size := 0
	for _, p := range t.parts {
		size += len(p.text) + values.ValueSize(p.key)
		if size > limit {
			return nil, ErrTooLarge
		}
	}

	pieces := make([][]byte, len(t.parts))
	for i, p := range t.parts {
		piece := []byte(p.text)
		if p.key != "" {
			piece = values.Value(p.key)
		}
		for _, apply := range p.escapes {
			escaped, err := apply(piece)
			if err != nil {
				return nil, err
			}
			size += len(escaped) - len(piece)
			if size > limit {
				return nil, ErrTooLarge
			}
			piece = escaped
		}
		pieces[i] = piece
	}
	return bytes.Join(pieces, nil), nil
}

// An escape makes a value safe to stand in some other syntax.
type escape func(value []byte) ([]byte, error)

var escapes = map[string]escape{"url": escapeURL, "json": escapeJSON, "base64": escapeBase64}

// escapeURL suits every part of a URL. A plus sign would mean a space only in the query.
func escapeURL(value []byte) ([]byte, error) {
	return []byte(strings.ReplaceAll(url.QueryEscape(string(value)), "+", "%20")), nil
}

// escapeJSON gives what stands between the quotation marks of a string.
func escapeJSON(value []byte) ([]byte, error) {
	if !utf8.Valid(value) {
		return nil, ErrNotText // The encoder would put other characters in the place of such bytes.
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(string(value)); err != nil {
		return nil, err
	}
	return line.Bytes()[len(`"`) : line.Len()-len("\"\n")], nil
}

func escapeBase64(value []byte) ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, value), nil
}
