package webhook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// maxReviewBytes holds two objects of etcd's largest size, with every byte escaped.
	maxReviewBytes = 24 << 20
	// smallBytes are read before any memory is reserved, so a sender that stalls within them delays nobody.
	smallBytes = 64 << 10
	// A review may wait for memory for queueTime, and its sender then has sendTime to deliver it.
	sendTime  = 3 * time.Second
	queueTime = deadline - sendTime
)

var (
	errMethod   = errors.New("an AdmissionReview must be sent with POST")
	errTooLarge = fmt.Errorf("the review is over the limit of %d MiB", maxReviewBytes>>20)
	statuses    = map[error]int{errMethod: http.StatusMethodNotAllowed, errTooLarge: http.StatusRequestEntityTooLarge}
)

// receiver holds the memory of one review until it has been answered.
type receiver struct {
	first         bytes.Buffer // up to smallBytes and one more
	text, decoded reservation
}

var receivers = sync.Pool{New: func() any { return new(receiver) }}

func (v *receiver) release() {
	v.text.release()
	v.decoded.release()
	v.first.Reset()
	*v = receiver{first: v.first}
	receivers.Put(v)
}

// receive reads and decodes a review. One for which there is no room is returned as unreadable
// instead of as an error, because a failed call would refuse a pod.
func (v *receiver) receive(w http.ResponseWriter, r *http.Request, b *budget, arrived time.Time) (*request, error) {
	switch {
	case r.Method != http.MethodPost:
		return nil, errMethod
	case r.ContentLength > maxReviewBytes:
		return nil, errTooLarge
	}
	_ = http.NewResponseController(w).SetReadDeadline(arrived.Add(deadline)) // if this fails, so does the read
	if _, err := v.first.ReadFrom(io.LimitReader(r.Body, smallBytes+1)); err != nil {
		return nil, readError(err)
	}
	body := v.first.Bytes()
	var err error
	if len(body) > smallBytes {
		size := r.ContentLength
		if size < 0 {
			size = maxReviewBytes
		}
		if v.text, err = b.bodies.reserve(r.Context(), size, arrived.Add(queueTime)); err != nil {
			_, _ = io.CopyN(io.Discard, r.Body, maxReviewBytes) // or the sender may never read the answer
			return unreadableRequest(body, err)
		}
		if body, err = readRest(w, r, body); err != nil {
			return nil, readError(err)
		}
	}
	if v.decoded, err = b.reserveDecoded(r.Context(), body, arrived.Add(queueTime)); err != nil {
		return unreadableRequest(body, err)
	}
	return decodeRequest(body)
}

func readRest(w http.ResponseWriter, r *http.Request, first []byte) ([]byte, error) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(sendTime))
	whole := bytes.NewBuffer(make([]byte, 0, r.ContentLength+bytes.MinRead))
	whole.Write(first)
	_, err := whole.ReadFrom(http.MaxBytesReader(w, r.Body, int64(maxReviewBytes-len(first))))
	return whole.Bytes(), err
}

func readError(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errTooLarge
	}
	return fmt.Errorf("the review could not be read: %w", err)
}
