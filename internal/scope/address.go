package scope

import (
	"errors"
	"net/url"
	"strings"
)

// Address is a URL reduced to what distinguishes one forge from another. It holds no
// user name, password or query, so it is safe to print.
type Address struct {
	Host string // with its port, unless that is the scheme's default
	Path string // lower case, without outer slashes
}

// ParseAddress reads the URL of a forge, or of something on a forge.
func ParseAddress(text string) (Address, error) {
	text = strings.TrimSpace(text)
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(text, "?#") {
		return Address{}, errors.New("it is not an http or https URL made of a host and a path")
	}
	host := strings.ToLower(u.Host)
	if port := u.Port(); u.Scheme == "http" && port == "80" || u.Scheme == "https" && port == "443" {
		host = strings.TrimSuffix(host, ":"+port)
	}
	return Address{Host: canonicalHost(host), Path: normalise(u.EscapedPath())}, nil
}

// canonicalHost unifies the spellings that always lead to the same server.
func canonicalHost(host string) string {
	if host == "www.github.com" || host == "api.github.com" {
		return "github.com"
	}
	if strings.HasSuffix(host, ".ghe.com") && strings.Count(host, ".") > 2 {
		return strings.TrimPrefix(host, "api.")
	}
	if service, port, found := strings.Cut(host, ".svc.cluster.local"); found && (port == "" || port[0] == ':') {
		return service + ".svc" + port
	}
	return host
}

// otherSpelling drops a host's final dot, or completes SERVICE.NAMESPACE as a pod's DNS search path does.
// It only serves to find a forge, and must never decide where runnergate sends its own credential.
func (a Address) otherSpelling() Address {
	name, _, _ := strings.Cut(a.Host, ":")
	if port := a.Host[len(name):]; strings.HasSuffix(name, ".") {
		a.Host = canonicalHost(strings.TrimSuffix(name, ".") + port)
	} else if strings.Count(name, ".") == 1 {
		a.Host = name + ".svc" + port
	}
	return a
}

// IsZero reports whether a is no address at all.
func (a Address) IsZero() bool { return a.Host == "" }

func (a Address) String() string { return strings.TrimSuffix(a.Host+"/"+a.Path, "/") }

// Below returns the path of a under base, if a lies there.
func (a Address) Below(base Address) (rest string, ok bool) {
	switch {
	case a.Host != base.Host:
		return "", false
	case base.Path == "":
		return a.Path, true
	case a.Path == base.Path:
		return "", true
	}
	return strings.CutPrefix(a.Path, base.Path+"/")
}
