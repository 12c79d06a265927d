package outline

import (
	"bytes"
	"encoding/base64"
	"strings"
	"time"

	"github.com/reflector/reflector/internal/object"
)

// A certificate starts like this in PEM, and in the base64 of that.
var (
	pemStart    = []byte("-----BEGIN")
	base64Start = []byte(base64.StdEncoding.EncodeToString([]byte("-----BEGIN CERTIFICATE-----")))
)

// unescapePEM undoes what JSON and URLs do to the characters of PEM, and ends each block's last line.
var unescapePEM = strings.NewReplacer(
	`\n`, "\n", `\r`, "\r", "%0A", "\n", "%0D", "\r", "%20", " ", "%2B", "+", "%2F", "/", "%3D", "=",
	"-----END CERTIFICATE-----", "-----END CERTIFICATE-----\n",
)

// LeafEnd is when the first certificate in a value expires, or zero if the value has none.
// It also finds one that a template has put inside other text, under any one escape.
func LeafEnd(value []byte) time.Time {
	if start := bytes.Index(value, base64Start); start >= 0 && !bytes.Contains(value, pemStart) {
		value, _ = base64.StdEncoding.AppendDecode(nil, value[start:]) // All up to the end of the base64 is decoded.
	}
	start := bytes.Index(value, pemStart)
	if start < 0 {
		return time.Time{}
	}
	certificate := object.FirstCertificate([]byte(unescapePEM.Replace(string(value[start:]))))
	if certificate == nil {
		return time.Time{}
	}
	return certificate.NotAfter
}
