package faultproxy

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

// stream relays one watch, event by event.
type stream struct {
	request  Request
	upstream io.ReadCloser
	protobuf bool
	silenced atomic.Bool
}

type frame struct {
	bytes []byte
	at    time.Time
}

func (s *stream) suffer(fault Fault) {
	if fault.silence {
		s.silenced.Store(true)
	} else if fault.status != 0 {
		_ = s.upstream.Close()
	}
}

func (p *Proxy) relay(ctx context.Context, request Request, response *http.Response) io.ReadCloser {
	s := &stream{
		request:  request,
		upstream: response.Body,
		protobuf: strings.Contains(response.Header.Get("Content-Type"), "protobuf"),
	}
	p.mu.Lock()
	p.streams[s] = struct{}{}
	p.mu.Unlock()
	s.suffer(p.take(request, func(f Fault) bool { return f.silence }))

	// Read ahead, so that a lag is the same for every event.
	frames := make(chan frame, 4096)
	go s.read(frames)
	body, out := io.Pipe()
	go func() {
		err := p.deliver(s, frames, out)
		if s.silenced.Load() {
			<-ctx.Done()
		}
		p.mu.Lock()
		delete(p.streams, s)
		p.mu.Unlock()
		_ = out.CloseWithError(err)
		_ = s.upstream.Close()
		for range frames { //nolint:revive // Lets read finish.
		}
	}()
	return body
}

// readPrefixed reads a frame that starts with its length, and returns both.
func readPrefixed(in *bufio.Reader) ([]byte, error) {
	length, err := in.Peek(4)
	if err != nil {
		return nil, err
	}
	event := make([]byte, 4+binary.BigEndian.Uint32(length))
	_, err = io.ReadFull(in, event)
	return event, err
}

func (s *stream) read(frames chan<- frame) {
	defer close(frames)
	for in := bufio.NewReader(s.upstream); ; {
		var event []byte
		var err error
		if s.protobuf {
			event, err = readPrefixed(in)
		} else {
			event, err = in.ReadBytes('\n')
		}
		if err != nil {
			return
		}
		frames <- frame{event, time.Now()}
	}
}

func (p *Proxy) deliver(s *stream, frames <-chan frame, out io.Writer) error {
	for f := range frames {
		time.Sleep(time.Until(f.at.Add(p.take(s.request, func(f Fault) bool { return f.lag > 0 }).lag)))
		if s.silenced.Load() {
			continue
		}
		bookmark := bytes.Contains(f.bytes[:min(len(f.bytes), 24)], []byte("BOOKMARK"))
		if bookmark && p.take(s.request, func(fault Fault) bool { return fault.noBookmarks }).noBookmarks {
			continue
		}
		switch p.take(s.request, func(fault Fault) bool {
			return fault.tamper != 0 && !bookmark && bytes.Contains(f.bytes, []byte(fault.naming))
		}).tamper {
		case abort:
			_, _ = out.Write(f.bytes[:len(f.bytes)/2])
			return errors.New("aborted")
		case expire:
			return s.writeExpiry(out)
		case garble:
			f.bytes = []byte("this is no watch event\n")
		case lose:
			continue
		}
		if _, err := out.Write(f.bytes); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) writeExpiry(out io.Writer) error {
	status := failure(http.StatusGone, "too old resource version")
	event := metav1.WatchEvent{Type: "ERROR", Object: runtime.RawExtension{Object: status}}
	if !s.protobuf {
		return json.NewEncoder(out).Encode(event)
	}
	var err error
	event.Object.Raw, err = runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), status)
	if err != nil {
		return err
	}
	encoded, err := event.Marshal()
	if err == nil {
		_, err = protobuf.LengthDelimitedFramer.NewFrameWriter(out).Write(encoded)
	}
	return err
}
