// Package transport is the only way out to a forge. It reaches one base URL
// and nothing else, reads bounded answers, and fails in runnergate's own words.
package transport

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

const (
	maxBodyBytes = 2 << 20
	maxRedirects = 4 // an owner and a repository may both have been renamed
	// The Date header counts whole seconds and takes time to arrive, so a
	// smaller difference between the clocks is not known to be one.
	clockTolerance = 2 * time.Second
)

// Client reaches one forge.
type Client struct {
	base    *url.URL
	address scope.Address
	next    http.RoundTripper
	skew    atomic.Int64 // the forge's clock less ours
}

// New returns a client that sends requests under baseURL through next.
func New(baseURL string, next http.RoundTripper) (*Client, error) {
	address, err := scope.ParseAddress(baseURL)
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(strings.TrimRight(strings.TrimSpace(baseURL), "/"))
	if err != nil {
		return nil, err
	}
	return &Client{base: base, address: address, next: next}, nil
}

// URL returns the base URL, with no trailing slash.
func (c *Client) URL() string { return c.base.String() }

// Following returns an HTTP client that follows redirects under the base URL.
func (c *Client) Following() *http.Client {
	return &http.Client{Transport: c, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// Gitea puts the sub-path of its ROOT_URL in a redirect, whatever address it was called at.
		if _, rest, found := strings.Cut(next.URL.Path, "/api/v1/"); found {
			next.URL.Path, next.URL.RawPath = c.base.Path+"/api/v1/"+rest, ""
		}
		if len(via) > maxRedirects || via[0].Method != http.MethodGet || !c.covers(next.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

// Direct returns an HTTP client that follows no redirect. Tokens are minted
// through it: a redirect leads to a name whose grant has not been checked.
func (c *Client) Direct() *http.Client {
	return &http.Client{Transport: c, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (c *Client) covers(u *url.URL) bool {
	address, err := scope.ParseAddress((&url.URL{Scheme: u.Scheme, Host: u.Host, Path: path.Clean("/" + u.Path)}).String())
	_, below := address.Below(c.address)
	return err == nil && below && u.User == nil && u.Scheme == c.base.Scheme && strings.EqualFold(u.Hostname(), c.base.Hostname())
}

// RoundTrip implements http.RoundTripper. The response's body has been read in full.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	if !c.covers(request.URL) {
		return nil, forge.Errorf(forge.Internal, "the request was not for the forge's own URL")
	}
	response, err := c.next.RoundTrip(request)
	if err != nil {
		return nil, describe(request, err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	if err != nil {
		return nil, describe(request, err)
	}
	if len(content) > maxBodyBytes {
		return nil, forge.Errorf(forge.BadAnswer, "the forge's answer is over the limit of 2 MiB")
	}
	response.Body = body{bytes.NewReader(content), content}
	c.setClock(response)
	return response, nil
}

type body struct {
	io.Reader
	content []byte
}

func (body) Close() error { return nil }

// Body returns a response's body, even after a library has read and closed it.
func Body(response *http.Response) []byte {
	kept, _ := response.Body.(body)
	return kept.content
}

func describe(request *http.Request, err error) error {
	if forge.CauseOf(err) != "" {
		return err
	}
	if netErr, ok := errors.AsType[net.Error](err); request.Context().Err() != nil || ok && netErr.Timeout() {
		return forge.ErrTimeout
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return forge.Errorf(forge.Untrusted, "the forge's certificate is not trusted")
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return forge.Errorf(forge.Unreachable, "the forge's host name does not resolve")
	}
	return forge.Errorf(forge.Unreachable, "the forge could not be reached")
}

func (c *Client) setClock(response *http.Response) {
	date, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil || response.StatusCode >= http.StatusInternalServerError { // a proxy's clock, as like as not
		return
	}
	skew := time.Until(date)
	if skew.Abs() <= clockTolerance {
		skew = 0
	}
	c.skew.Store(int64(skew))
}

// Now returns the time by the forge's clock, as its last answer showed it.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.skew.Load())) }

// Local converts a time by the forge's clock to ours.
func (c *Client) Local(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(-time.Duration(c.skew.Load()))
}
