package gitea

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"

	sdk "code.gitea.io/sdk/gitea"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/transport"
)

// sdkTransport sends the SDK's requests through a session. It keeps the last answer,
// because the SDK's own errors quote the server and do not say whether the API or a proxy sent them.
type sdkTransport struct {
	session
	response transport.Response
	err      error
}

func (t *sdkTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	request := transport.Request{Method: r.Method, Path: r.URL.RequestURI(), Follow: r.Method == http.MethodGet}
	if t.response, t.err = t.send(r.Context(), request, &struct{}{}); t.err != nil {
		return nil, t.err
	}
	return &http.Response{StatusCode: t.response.Status, Body: io.NopCloser(bytes.NewReader(t.response.Body))}, nil
}

// withSDK makes one call of the SDK. A client holds its context, so each call gets its own.
func withSDK[T any](
	ctx context.Context, s session, call func(*sdk.Client) (T, *sdk.Response, error),
) (answer T, response transport.Response, err error) {
	t := &sdkTransport{session: s}
	// Without a version, the SDK would first ask the server for it.
	api, err := sdk.NewClient("", sdk.SetContext(ctx), sdk.SetHTTPClient(&http.Client{Transport: t}),
		sdk.SetGiteaVersion(""))
	if err == nil {
		answer, _, err = call(api)
	}
	if err != nil {
		err = cmp.Or(t.err, forge.ErrNotAPI)
	}
	return answer, t.response, err
}
