// Layer writes the image's one layer to standard output: the program, and Mozilla's root certificates.
// The certificates come from a Go module, and no file has a time or an owner, so that every machine
// writes the same bytes.
package main

import (
	"archive/tar"
	"compress/gzip"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"os"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: layer PROGRAM >LAYER.tar.gz")
	}
	program, err := os.ReadFile(os.Args[1]) //nolint:gosec // The caller names the file.
	if err != nil {
		log.Fatal(err)
	}
	if err := writeLayer(os.Stdout, program); err != nil {
		log.Fatal(err)
	}
}

func writeLayer(out io.Writer, program []byte) error {
	entries := []struct {
		name    string
		mode    int64
		content []byte
	}{
		{"etc/", 0o755, nil},
		{"etc/ssl/", 0o755, nil},
		{"etc/ssl/certs/", 0o755, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, rootCertificates()},
		{"reflector", 0o755, program},
	}
	compressor := gzip.NewWriter(out)
	archive := tar.NewWriter(compressor)
	for _, entry := range entries {
		header := &tar.Header{Name: entry.name, Mode: entry.mode, Size: int64(len(entry.content))}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(entry.content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressor.Close())
}

func rootCertificates() []byte {
	var certificates []byte
	for root := range bundle.Roots() {
		// A PEM file cannot say that a root is trusted only in part.
		if root.Constraint != nil {
			continue
		}
		block := &pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate}
		certificates = append(certificates, pem.EncodeToMemory(block)...)
	}
	return certificates
}
