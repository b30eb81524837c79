package webhook

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/semaphore"
)

// What decoding may allocate beyond the text itself. An object, or a null in its place, can become a large struct.
const (
	objectCost       = 1 << 10
	valueCost        = 64
	maxStructureCost = 16 << 20
	smallCost        = 1 << 20
)

var (
	errBusy    = errors.New("too many other reviews are waiting for memory")
	errTooMany = errors.New("it has more fields and list entries than runnergate decodes")
)

// budget limits the memory of the reviews in flight. Small reviews never share a queue with large ones.
type budget struct {
	bodies       pool // the text of large reviews
	estimated    pool // decoded small reviews, by a quick overestimate
	small, large pool // decoded reviews, by a count of their values
}

func newBudget() *budget {
	return &budget{
		bodies: newPool(16 << 20), estimated: newPool(32 << 20), small: newPool(16 << 20), large: newPool(16 << 20),
	}
}

// pool is a number of bytes that reviews take in the order of their arrival.
type pool struct {
	free *semaphore.Weighted
	size int64
}

func newPool(size int64) pool { return pool{semaphore.NewWeighted(size), size} }

// reservation is a part of a pool. The zero value holds nothing.
type reservation struct {
	from *semaphore.Weighted
	size int64
}

func (r reservation) release() {
	if r.from != nil {
		r.from.Release(r.size)
	}
}

// reserve waits for room. A review that is larger than the pool takes all of it.
func (p pool) reserve(ctx context.Context, size int64, until time.Time) (reservation, error) {
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	size = min(size, p.size)
	if p.free.Acquire(ctx, size) != nil {
		return reservation{}, errBusy
	}
	return reservation{p.free, size}, nil
}

// reserveDecoded makes room to decode a body. Counting its values takes about as long as
// decoding it, so a small review is counted only when there is no room for an overestimate.
func (b *budget) reserveDecoded(ctx context.Context, body []byte, until time.Time) (reservation, error) {
	if len(body) <= smallBytes {
		mostValues := bytes.Count(body, []byte("{")) + bytes.Count(body, []byte(","))
		if cost := int64(len(body) + mostValues*objectCost); cost <= 4*smallCost && b.estimated.free.TryAcquire(cost) {
			return reservation{b.estimated.free, cost}, nil
		}
	}
	structure := structureCost(body)
	cost := int64(len(body) + structure)
	switch {
	case structure > maxStructureCost:
		return reservation{}, errTooMany
	case len(body) <= smallBytes && cost <= smallCost:
		return b.small.reserve(ctx, cost, until)
	}
	return b.large.reserve(ctx, cost, until)
}

// structureCost counts up to the limit or to a syntax error, which decoding then reports.
func structureCost(body []byte) (cost int) {
	const metadataDepth = 4 // the review, its request, the object, its metadata
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), decoding)
	for cost <= maxStructureCost {
		token, err := decoder.ReadToken()
		switch kind := token.Kind(); {
		case err != nil:
			return cost
		case kind == '{' || kind == 'n':
			cost += objectCost
		case kind == '"' && decoder.StackDepth() == metadataDepth && token.String() == "managedFields" &&
			strings.HasSuffix(string(decoder.StackPointer()), "/metadata/managedFields"):
			_ = decoder.SkipValue() // never decoded, and an error comes again with the next token
		default:
			cost += valueCost
		}
	}
	return cost
}
