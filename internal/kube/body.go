package kube

import (
	"context"
	"errors"
	"io"
)

// ErrTooLarge is an answer that passed the limit of WithMaxBytes.
var ErrTooLarge = errors.New("the answer is too large")

type maxBytesKey struct{}

// WithMaxBytes makes a request fail with ErrTooLarge as soon as its answer passes the limit.
func WithMaxBytes(ctx context.Context, limit int64) context.Context {
	return context.WithValue(ctx, maxBytesKey{}, limit)
}

type limitedBody struct {
	io.ReadCloser
	left int64
}

func (b *limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.left -= int64(n)
	if b.left < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}

// maxFrame is well above the largest object that an API server stores.
const maxFrame = 16 << 20

var errGarbage = errors.New("garbage in the stream")

// frameGuard checks the length that precedes each event of a protobuf watch.
// Given garbage for a length, client-go would wait for gigabytes, and swallow
// every event meanwhile.
type frameGuard struct {
	io.ReadCloser
	header    int // bytes of the length that have been read
	remaining int64
}

func (f *frameGuard) Read(p []byte) (int, error) {
	n, err := f.ReadCloser.Read(p)
	for i := 0; i < n; {
		if f.header < 4 {
			f.remaining = f.remaining<<8 | int64(p[i])
			f.header++
			i++
			if f.remaining<<(8*(4-f.header)) > maxFrame {
				return 0, errGarbage
			}
		} else {
			skip := min(f.remaining, int64(n-i))
			f.remaining -= skip
			i += int(skip)
		}
		if f.header == 4 && f.remaining == 0 {
			f.header = 0
		}
	}
	return n, err
}
