// Package manifest reads YAML and JSON files, and finds in them the objects that
// matter to Reflector. It needs no cluster, and no error's text holds a value from a file.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/reflector/reflector/internal/annotation"
)

// extensions says which files in a directory are read.
var extensions = []string{".yaml", ".yml", ".json"}

// MaxFileBytes limits a file, and also what its aliases may add to it.
const MaxFileBytes = 64 << 20

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Files is what some files hold.
type Files struct {
	Objects []*Object
	// Findings are what the reader itself has noticed, such as a file that is broken.
	Findings []Finding

	// namespace is the default, for an object that names none.
	namespace string
	// onlySources is set for --sources-file. declaredAt has the line of each declaration.
	onlySources bool
	declaredAt  map[declaration]int
}

// Read takes files, folders and Stdin. In a folder it reads each .yaml, .yml and
// .json file at any depth, apart from hidden files.
func Read(paths []string, stdin io.Reader, namespace string) *Files {
	f := &Files{namespace: namespace}
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case path == Stdin:
			f.read("stdin", stdin)
		case err == nil && info.IsDir():
			f.readFolder(path)
		default:
			f.readFile(path)
		}
	}
	return f
}

func (f *Files) readFolder(folder string) {
	found := false
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch path, hidden := filepath.Join(folder, name), name != "." && strings.HasPrefix(filepath.Base(name), "."); {
		case err != nil:
			f.unreadable(path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains(extensions, strings.ToLower(filepath.Ext(name))):
			found = true
			f.readFile(path)
		}
		return nil
	})
	if !found {
		f.broken(Place{File: folder}, "the folder has no .yaml, .yml or .json file", "check the path")
	}
}

func (f *Files) readFile(path string) {
	file, err := os.Open(path) //nolint:gosec // The user names the files.
	if err != nil {
		f.unreadable(path, err)
		return
	}
	defer file.Close()
	f.read(path, file)
}

func (f *Files) unreadable(path string, err error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	f.broken(Place{File: path}, err.Error(), "check the path")
}

func (f *Files) read(name string, from io.Reader) {
	text, err := io.ReadAll(io.LimitReader(from, MaxFileBytes+1))
	if err != nil {
		f.unreadable(name, err)
		return
	}
	if len(text) > MaxFileBytes {
		f.broken(Place{File: name}, fmt.Sprintf("the file is larger than %d MiB", MaxFileBytes>>20), "split it")
		return
	}
	decoder := yaml.NewDecoder(bytes.NewReader(withoutJSONEscapes(text)))
	limits := newLimits()
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			f.syntaxError(name, text, err)
			return
		}
		if _, excess := limits.measure(&document, 0); excess != nil {
			f.broken(Place{name, excess.line}, excess.cause, "write it out more simply")
			return
		}
		for _, root := range document.Content {
			f.readDocument(node{root, name}.resolve())
		}
	}
}

func (f *Files) readDocument(root node) {
	// To YAML, compact JSON that follows any other text is one long string.
	if strings.Contains(root.text(), annotation.Prefix) {
		f.broken(root.place(), "the document is plain text, and not an object",
			"remove what stands before the object, such as a // comment")
		return
	}
	f.find(root, "")
}

// jsonEscape matches the two that the YAML library lacks, and an escaped backslash so as to step over it.
var jsonEscape = regexp.MustCompile(`(?i)\\[\\/]|\\ud[89ab]..\\ud[c-f]..`)

// withoutJSONEscapes spells out \/ and the pair of \u that stands for an emoji, as PHP and Python write them.
func withoutJSONEscapes(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		var decoded string
		if json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &decoded) != nil || decoded == `\` {
			return escape
		}
		return []byte(decoded)
	})
}

var (
	yamlError     = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// syntaxError adds the line where the library gives none.
func (f *Files) syntaxError(name string, text []byte, err error) {
	place := Place{name, 1}
	cause := "it cannot be parsed"
	fix := "check the indentation and the quotes from this line on"
	if parts := yamlError.FindStringSubmatch(err.Error()); parts != nil {
		line, _ := strconv.Atoi(parts[1])
		place.Line = max(1, line)
		cause = parts[2]
	}
	lineAt := func(offset int) int { return 1 + bytes.Count(text[:max(0, offset)], []byte("\n")) }
	switch anchor := unknownAnchor.FindStringSubmatch(cause); {
	case anchor != nil:
		// The anchor's name may be a password.
		place.Line = lineAt(bytes.Index(text, []byte("*"+anchor[1])))
		cause = "a value starts with *, but names no anchor"
		fix = "put it in quotes"
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "control characters"):
		forbidden := func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) }
		place.Line = lineAt(bytes.IndexFunc(text, forbidden))
		fix = "save the file as UTF-8 text"
	case strings.Contains(cause, "escape"):
		fix = `put a value with \ in single quotes`
	case strings.Contains(cause, "cannot start any token"):
		fix = "indent with spaces and no tabs, and quote a value that starts with @, % or `"
	case strings.Contains(cause, "max depth"):
		fix = "write it out more simply"
	case bytes.Contains(text, []byte("{{")):
		fix += ", or if it is a template, render it first"
	}
	f.broken(place, "not valid YAML or JSON: "+cause, fix)
}
