// Package forgetest has strict fakes of the forges that tests cannot run for
// real, Forgejo and GitHub. They follow those products' API descriptions.
package forgetest

import (
	"cmp"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// Options choose where a fake listens.
type Options struct {
	Host     string // defaults to 127.0.0.1
	InMemory bool   // listen nowhere: the fake is an http.RoundTripper
}

// Intercept sees a request before the fake does, as a proxy would.
type Intercept func(w http.ResponseWriter, r *http.Request, fake http.Handler)

// server is what both fakes have: a listener, a record of calls and a store.
type server struct {
	URL string
	store

	listener *httptest.Server
	routes   http.Handler

	callsMu   sync.Mutex
	calls     map[string]int
	intercept Intercept
}

func (s *server) start(options Options, routes http.Handler) error {
	s.routes, s.calls, s.URL = routes, map[string]int{}, "http://forge.invalid"
	s.init()
	if options.InMemory {
		return nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(options.Host, "127.0.0.1"), "0"))
	if err != nil {
		return err
	}
	s.listener = &httptest.Server{Listener: listener, Config: &http.Server{Handler: s}}
	s.listener.Start()
	s.URL = s.listener.URL
	return nil
}

// Close stops listening.
func (s *server) Close() {
	if s.listener != nil {
		s.listener.CloseClientConnections()
		s.listener.Close()
	}
}

// Intercept puts a proxy in front of the fake, or with nil takes it away.
func (s *server) Intercept(intercept Intercept) {
	s.callsMu.Lock()
	defer s.callsMu.Unlock()
	s.intercept = intercept
}

// Calls counts the requests whose "METHOD /path?query" contains text.
func (s *server) Calls(text string) (count int) {
	s.callsMu.Lock()
	defer s.callsMu.Unlock()
	for call, n := range s.calls {
		if strings.Contains(call, text) {
			count += n
		}
	}
	return count
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.callsMu.Lock()
	s.calls[r.Method+" "+r.URL.RequestURI()]++
	intercept := s.intercept
	s.callsMu.Unlock()
	fake := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.routes.ServeHTTP(w, r)
	})
	if intercept == nil {
		fake(w, r)
		return
	}
	intercept(w, r, fake)
}

// RoundTrip serves a request without a network.
func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, r.Clone(r.Context()))
	response := recorder.Result()
	response.Request = r
	return response, r.Context().Err()
}

// object is a JSON object. The fakes write theirs out, so that they share no
// mistake with the types of the libraries under test.
type object = map[string]any

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
