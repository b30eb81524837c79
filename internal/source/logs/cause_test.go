package logs_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/source/logs"
)

func TestCauseInALog(t *testing.T) {
	for _, c := range []struct {
		want facts.Cause
		log  string
	}{
		{facts.DeadIdentity, "Error: unknown: rpc error: code = Unauthenticated desc = unregistered runner"},
		{facts.DeadIdentity, "Error: unauthenticated: unregistered runner"},
		{facts.DeadIdentity, "The runner registration has been deleted from the server, please re-configure."},
		{facts.DeadIdentity, "The runner no longer exists on the server. Please reconfigure the runner."},
		{facts.RejectedToken, "Error: Failed to register runner: unknown: runner registration token not found"},
		{facts.RejectedToken, "invalid_argument: runner registration token has been invalidated, please use the latest one"},
		{facts.RejectedToken, "Http response code: NotFound from 'POST https://api.github.com/actions/runner-registration'"},
		{facts.OldVersion, "Listening for Jobs\r\nRunner version v2.321.0 is deprecated and cannot receive messages.\r\n"},
		{facts.RejectedToken, "unregistered runner\nrunner registration token not found"},
		{facts.NoCause, "unregistered runner\nRunner registered successfully.\nKilled"},
		{facts.ForgeUnreachable, "fail to invoke Declare\nError: unavailable: dial tcp: connection refused"},
		{facts.NoCause, ""},
		{facts.OldVersion, "can no longer register with GitHub\nHttp response code: NotFound from 'POST"},
		{facts.AlreadyConfigured, "because it is already configured\nHttp response code: NotFound from 'POST"},
		{facts.RanJob, "Job build completed with result: Failed\nHttp response code: NotFound from 'POST"},
		{facts.NoCause, "A session for this runner already exists.\nListening for Jobs"},
		{facts.NoCause, "Runner connect error: reset. Retrying until reconnected.\nRunner reconnected."},
		{facts.NoCause, `time="2027-01-04T10:00:00Z" level=error msg="failed to fetch task"`},
		{facts.FetchFails, strings.Repeat(`time="2027-01-04T10:00:00Z" level=error msg="failed to fetch task"`+"\n", 3)},
		{facts.DeadIdentity, `time="2027-01-04T10:00:00Z" msg="failed to fetch task" error="unregistered runner"`},
	} {
		assert.Equal(t, c.want, logs.CauseIn(c.log), c.log)
	}
}
