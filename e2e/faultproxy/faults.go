package faultproxy

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Fault answers a call in the forge's place, or passes it on.
type Fault func(w http.ResponseWriter, r *http.Request, forge http.Handler)

// None passes every call on.
func None(w http.ResponseWriter, r *http.Request, forge http.Handler) { forge.ServeHTTP(w, r) }

// Hang sends no response until the caller gives up.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the caller leave
	<-r.Context().Done()
}

// Drop closes the connection with no answer.
func Drop(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// Anonymous drops the credential, so the forge itself says 404 for all that is private.
func Anonymous(w http.ResponseWriter, r *http.Request, forge http.Handler) {
	r = r.Clone(r.Context())
	r.Header.Del("Authorization")
	forge.ServeHTTP(w, r)
}

// JSON answers with an error in JSON. Like a careless gateway's, it quotes the caller's credential.
func JSON(status int) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, `{"message":"not found for `+r.Header.Get("Authorization")+`"}`)
	}
}

// HTML answers with a page, which also quotes the credential.
func HTML(status int) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "<html><body>Sorry, "+r.Header.Get("Authorization")+"</body></html>")
	}
}

// Endless sends a piece of this many bytes every 10 ms, until the caller gives up.
func Endless(pieceBytes int) Fault {
	piece := strings.Repeat("x", pieceBytes)
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		for _, err := io.WriteString(w, `{"token":"`); err == nil; err = http.NewResponseController(w).Flush() {
			time.Sleep(10 * time.Millisecond)
			_, _ = io.WriteString(w, piece)
		}
	}
}

// Redirect sends the caller to the same path on another server.
func Redirect(baseURL string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, baseURL+r.URL.Path, http.StatusTemporaryRedirect)
	}
}

// InPairs holds the first call on each path for a moment, so that it reaches the forge together with the second.
func InPairs() Fault {
	var partners sync.Map
	return func(w http.ResponseWriter, r *http.Request, forge http.Handler) {
		moment, arrive := context.WithTimeout(r.Context(), 500*time.Millisecond)
		defer arrive()
		if release, second := partners.LoadOrStore(r.URL.Path, arrive); second {
			release.(context.CancelFunc)()
		} else {
			<-moment.Done()
		}
		forge.ServeHTTP(w, r)
	}
}

// Only confines a fault to the calls whose path contains text.
func Only(text string, fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, forge http.Handler) {
		if strings.Contains(r.URL.Path, text) {
			fault(w, r, forge)
		} else {
			forge.ServeHTTP(w, r)
		}
	}
}
