// Pack writes a folder's files to a .tar.gz, .tgz or .zip whose bytes depend on nothing
// but their names and contents, and whether they are executable.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"log"
	"os"
	"strings"
	"time"
)

// epoch is the earliest time that a zip file can hold.
var epoch = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: pack FOLDER ARCHIVE")
	}
	if err := pack(normalised{os.DirFS(os.Args[1])}, os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func pack(files fs.FS, path string) error {
	var archive bytes.Buffer
	var err error
	if strings.HasSuffix(path, ".zip") {
		writer := zip.NewWriter(&archive)
		err = errors.Join(writer.AddFS(files), writer.Close())
	} else {
		compressor := gzip.NewWriter(&archive)
		writer := tar.NewWriter(compressor)
		err = errors.Join(writer.AddFS(files), writer.Close(), compressor.Close())
	}
	written := os.WriteFile(path, archive.Bytes(), 0o644) //nolint:gosec // The archive is to be published.
	// helm push puts the file's time into the manifest.
	return errors.Join(err, written, os.Chtimes(path, epoch, epoch))
}

// normalised hides the times and owners of files, and the umask.
type normalised struct{ fs.FS }

func (n normalised) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(n.FS, name)
	for i, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		entries[i] = fs.FileInfoToDirEntry(plainInfo{info})
	}
	return entries, err
}

type plainInfo struct{ fs.FileInfo }

func (plainInfo) ModTime() time.Time { return epoch }
func (plainInfo) Sys() any           { return nil }

func (i plainInfo) Mode() fs.FileMode {
	if i.FileInfo.Mode()&0o100 != 0 {
		return i.FileInfo.Mode().Type() | 0o755
	}
	return 0o644
}
