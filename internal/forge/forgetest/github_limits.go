package forgetest

import (
	"net/http"
	"strconv"
	"time"
)

const (
	requestsPerHour = 5000
	pointsPerMinute = 900 // for each endpoint
	pointsPerWrite  = 5
)

// Usage is how a GitHub's limits have been used.
type Usage struct {
	Charged  int // requests that counted against a primary limit
	PeakHour int // the most of those in one window
	Refused  int // requests that were over any limit
}

type limits struct {
	usage   Usage
	hours   map[caller]*window
	minutes map[endpoint]*window
}

type endpoint struct {
	who     caller
	pattern string
}

type window struct {
	used int
	ends time.Time
}

func newLimits() limits { return limits{hours: map[caller]*window{}, minutes: map[endpoint]*window{}} }

// Usage returns the counts so far.
func (g *GitHub) Usage() Usage {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.limits.usage
}

// LeaveRequests uses up all but n of the token's requests for this hour, as another program might.
func (g *GitHub) LeaveRequests(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	current(g.limits.hours, caller{as: asToken}, g.now(), time.Hour).used = requestsPerHour - n
}

func current[K comparable](windows map[K]*window, key K, now time.Time, length time.Duration) *window {
	if w := windows[key]; w == nil || !now.Before(w.ends) {
		windows[key] = &window{ends: now.Add(length).Truncate(time.Second)}
	}
	return windows[key]
}

func (l *limits) admit(header http.Header, r *http.Request, who caller, now time.Time) *answer {
	hour, minute := current(l.hours, who, now, time.Hour), current(l.minutes, endpoint{who, r.Pattern}, now, time.Minute)
	hour.describe(header)
	if r.Method == http.MethodGet {
		minute.used++
	} else {
		minute.used += pointsPerWrite
	}
	switch {
	case hour.used >= requestsPerHour:
		l.usage.Refused++
		return new(refusal(http.StatusForbidden, "API rate limit exceeded for user ID 1."))
	case minute.used > pointsPerMinute:
		l.usage.Refused++
		header.Set("Retry-After", "60")
		return new(refusal(http.StatusForbidden, "You have exceeded a secondary rate limit."))
	}
	return nil
}

func (l *limits) charge(header http.Header, who caller) {
	hour := l.hours[who]
	hour.used++
	hour.describe(header)
	l.usage.Charged++
	l.usage.PeakHour = max(l.usage.PeakHour, hour.used)
}

func (w *window) describe(header http.Header) {
	header.Set("X-RateLimit-Limit", strconv.Itoa(requestsPerHour))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(requestsPerHour-w.used))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(w.ends.Unix(), 10))
	header.Set("X-RateLimit-Resource", "core")
}
