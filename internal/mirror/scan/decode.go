// Package scan finds private keys, and known values, inside other bytes. It sees
// through base64 and JSON's escapes. It does no I/O.
package scan

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"regexp"
)

// maxLayers is how many times base64 may have been applied, as in base64 of JSON that holds base64.
const maxLayers = 2

// decodings returns the value, and then each form that it takes as layers of encoding are removed.
func decodings(value []byte) [][]byte {
	var all [][]byte
	forms := [][]byte{value}
	for layer := 0; ; layer++ {
		for _, form := range forms {
			if jsonEscapes.Match(form) {
				forms = append(forms, unescapeJSON(form))
			}
		}
		all = append(all, forms...)
		if layer == maxLayers {
			return all
		}
		encoded := forms
		forms = nil
		for _, form := range encoded {
			forms = append(forms, decodeBase64(form)...)
		}
	}
}

// shortestRun is the length in base64 of shortestValue.
const shortestRun = 6

// decodeBase64 decodes each run of base64 in the text. A word in front of a run shifts
// the groups of four characters, so there is one result for each of the four alignments.
func decodeBase64(text []byte) [][]byte {
	text = withoutSpace(text)
	var results [4][]byte
	for run := range bytes.FieldsFuncSeq(text, isNotBase64) {
		if len(run) < shortestRun {
			continue
		}
		run = bytes.Map(toStandardAlphabet, run)
		for skip := range results {
			// The only error is one character left over, and all before that is decoded.
			results[skip], _ = base64.RawStdEncoding.AppendDecode(results[skip], run[skip:])
		}
	}
	return results[:]
}

func isNotBase64(r rune) bool {
	r = toStandardAlphabet(r)
	isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	isDigit := '0' <= r && r <= '9'
	return !isLetter && !isDigit && r != '+' && r != '/'
}

// toStandardAlphabet undoes the two replacements that base64 for URLs makes.
func toStandardAlphabet(r rune) rune {
	switch r {
	case '-':
		return '+'
	case '_':
		return '/'
	default:
		return r
	}
}

var jsonEscapes = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`)

func unescapeJSON(text []byte) []byte {
	return jsonEscapes.ReplaceAllFunc(text, func(escapes []byte) []byte {
		var unescaped string
		_ = json.Unmarshal([]byte(`"`+string(escapes)+`"`), &unescaped) // jsonEscapes matches only what is valid.
		return []byte(unescaped)
	})
}

// withoutSpace undoes the wrapping and indenting of lines.
func withoutSpace(text []byte) []byte {
	kept := make([]byte, 0, len(text))
	for _, b := range text {
		if b != ' ' && b != '\t' && b != '\r' && b != '\n' {
			kept = append(kept, b)
		}
	}
	return kept
}
