// Package faultproxy stands between runnergate and a forge on loopback. It
// counts the calls, and injects faults on request.
package faultproxy

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
)

// Proxy passes calls on to one forge.
type Proxy struct {
	URL string

	server *httptest.Server
	forge  http.Handler

	mu    sync.Mutex
	fault Fault
	calls []*call
}

type call struct {
	path  string
	ended bool
}

// Start returns a proxy with no fault. Close it afterwards.
func Start(forgeURL string) (*Proxy, error) {
	target, err := url.Parse(forgeURL)
	if err != nil {
		return nil, err
	}
	forge := httputil.NewSingleHostReverseProxy(target)
	forge.ErrorLog = log.New(io.Discard, "", 0) // callers that give up are routine here
	p := &Proxy{forge: forge, fault: None}
	p.server = httptest.NewServer(http.HandlerFunc(p.serve))
	p.URL = p.server.URL
	return p, nil
}

// Close ends every call and stops listening.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// Set applies a fault to the calls that begin from now on.
func (p *Proxy) Set(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

// Calls counts the calls so far whose path contains text.
func (p *Proxy) Calls(text string) int {
	return p.count(func(c *call) bool { return strings.Contains(c.path, text) })
}

// Open counts those of them that have not ended.
func (p *Proxy) Open(text string) int {
	return p.count(func(c *call) bool { return !c.ended && strings.Contains(c.path, text) })
}

func (p *Proxy) count(matches func(*call) bool) (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.calls {
		if matches(c) {
			n++
		}
	}
	return n
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	c := &call{path: r.URL.Path}
	p.mu.Lock()
	p.calls = append(p.calls, c)
	fault := p.fault
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		c.ended = true
	}()
	fault(w, r, p.forge)
}
