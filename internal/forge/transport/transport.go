// Package transport sends every request to a forge. It reaches one base URL and nothing else, limits the size of
// answers, and returns errors that quote nothing that a server sent.
package transport

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"maps"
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
	// The Date header counts whole seconds and takes time to arrive, so smaller differences of clocks are ignored.
	clockTolerance = 2 * time.Second
)

// Client reaches one forge.
type Client struct {
	base    *url.URL
	address scope.Address
	network http.RoundTripper
	skew    atomic.Int64 // the forge's clock minus the local one
}

// New returns a client that sends requests under baseURL through network.
func New(baseURL string, network http.RoundTripper) (*Client, error) {
	address, err := scope.ParseAddress(baseURL)
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(strings.TrimRight(strings.TrimSpace(baseURL), "/"))
	return &Client{base: base, address: address, network: network}, err
}

// URL returns the base URL, with no trailing slash.
func (c *Client) URL() string { return c.base.String() }

// Request is a call to a JSON API. A POST sends an empty object.
type Request struct {
	Method string
	Path   string // under the base URL, with any query
	Header http.Header
	// Follow allows redirects under the base URL. Only a lookup may set it: a redirect leads to a name whose grant
	// has not been checked.
	Follow bool
}

// Response is an answer that has been read in full.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	Path   string // after any redirects
}

// Send makes a request. An HTTP status is not an error here: see Response.Decode.
func (c *Client) Send(ctx context.Context, r Request) (Response, error) {
	var body io.Reader
	header := http.Header{"User-Agent": {"runnergate"}, "Accept": {"application/json"}}
	if r.Method == http.MethodPost {
		body, header["Content-Type"] = strings.NewReader("{}"), []string{"application/json"}
	}
	maps.Copy(header, r.Header)
	request, err := http.NewRequestWithContext(ctx, r.Method, c.URL()+r.Path, body)
	if err != nil || !c.covers(request.URL) {
		return Response{}, forge.Errorf(forge.Internal, "the request was not for the forge's own URL")
	}
	request.Header = header
	client := http.Client{Transport: c.network, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// Gitea puts the sub-path of its ROOT_URL in a redirect, whatever address it was called at.
		if _, rest, found := strings.Cut(next.URL.Path, "/api/v1/"); found {
			next.URL.Path, next.URL.RawPath = c.base.Path+"/api/v1/"+rest, ""
		}
		if !r.Follow || len(via) > maxRedirects || !c.covers(next.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return Response{}, describe(ctx, err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	if err != nil {
		return Response{}, describe(ctx, err)
	}
	if len(content) > maxBodyBytes {
		return Response{}, forge.ErrTooLarge
	}
	c.setClock(response)
	return Response{response.StatusCode, response.Header, content, response.Request.URL.Path}, nil
}

// Decode parses a successful answer, and returns the error for any other. fromAPI reports whether the body of an
// error is the API's own and not a proxy's. With nothing to parse into, the answer must be a 204.
func (r Response) Decode(into any, fromAPI func(Response) bool) error {
	switch {
	case r.Status >= http.StatusMultipleChoices:
		return forge.StatusError(r.Status, fromAPI(r))
	case into == nil && r.Status != http.StatusNoContent, into != nil && json.Unmarshal(r.Body, into) != nil:
		return forge.ErrNotAPI
	}
	return nil
}

func (c *Client) covers(u *url.URL) bool {
	cleaned := url.URL{Scheme: u.Scheme, Host: u.Host, Path: path.Clean("/" + u.Path)}
	address, err := scope.ParseAddress(cleaned.String())
	_, below := address.Below(c.address)
	return err == nil && below && u.User == nil && u.Scheme == c.base.Scheme &&
		strings.EqualFold(u.Hostname(), c.base.Hostname())
}

func describe(ctx context.Context, err error) error {
	if ours, ok := errors.AsType[*forge.Error](err); ok {
		return ours
	}
	if netErr, ok := errors.AsType[net.Error](err); ctx.Err() != nil || ok && netErr.Timeout() {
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
	if err != nil || response.StatusCode >= http.StatusInternalServerError { // a 5xx may carry a proxy's clock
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

// Local converts a time by the forge's clock to the local one.
func (c *Client) Local(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(-time.Duration(c.skew.Load()))
}
