package logs

import (
	"strings"

	"runnergate.io/runnergate/internal/facts"
)

// patterns are the fixed strings that a log is matched against.
var patterns = []struct {
	text  string
	cause facts.Cause
}{
	{"unregistered runner", facts.DeadIdentity},
	{"runner registration has been deleted from the server", facts.DeadIdentity},
	{"runner no longer exists on the server", facts.DeadIdentity},
	{"registration token not found", facts.RejectedToken},
	{"registration token has been invalidated", facts.RejectedToken},
	{"runner token not found", facts.RejectedToken},
	{"missing runner token", facts.RejectedToken},
	{"token is empty", facts.RejectedToken},
	{"Http response code: NotFound from 'POST", facts.RejectedToken},
	{"Http response code: Unauthorized from 'POST", facts.RejectedToken},
	{"is deprecated and cannot receive messages", facts.OldVersion},
	{"can no longer register with GitHub", facts.OldVersion},
	{"already configured", facts.AlreadyConfigured},
	{"Registration was not found", facts.NoSession},
	{"was not found or is not medium trust", facts.NoSession},
	{"A session for this runner already exists", facts.NoSession},
	{"RunnerScaleSetNotFoundException", facts.ScaleSetGone},
	{fetchFailure, facts.FetchFails},
	{"unavailable: ", facts.ForgeUnreachable},
	{"Cannot ping the", facts.ForgeUnreachable},
	{"Runner connect error", facts.ForgeUnreachable},
	// A runner that got this far has recovered from whatever came before.
	{"Runner registered successfully", facts.NoCause},
	{"declare successfully", facts.NoCause},
	{"declared successfully", facts.NoCause},
	{"Listening for Jobs", facts.NoCause},
	{"Runner reconnected", facts.NoCause},
	{"Running job: ", facts.RanJob},
	{" completed with result: ", facts.RanJob},
	{" repo is ", facts.RanJob}, // as in "task 7 repo is acme/widgets"
}

const fetchFailure = "failed to fetch task"

// CauseIn returns what a log shows last. One line can match several patterns, of which the last is the most specific.
func CauseIn(log string) facts.Cause {
	cause := facts.NoCause
	for line := range strings.Lines(log) {
		next, found := lastMatch(line)
		switch {
		case !found:
		// The images go on to use their token after these failures, and GitHub then refuses that too.
		case (cause == facts.OldVersion || cause == facts.AlreadyConfigured) && next == facts.RejectedToken:
		// An ephemeral runner is removed after its job, and then fails to deregister itself.
		case cause == facts.RanJob && next == facts.RejectedToken:
		case next == facts.AlreadyConfigured && strings.Contains(line, "level="): // not GitHub's runner
		default:
			cause = next
		}
	}
	// A runner fetches every few seconds, so a lasting failure fills a real log, whose lines have times.
	if n := strings.Count(log, fetchFailure); n > 0 && n < 3 && strings.Contains(log, `time="`) &&
		(cause == facts.FetchFails || cause == facts.ForgeUnreachable) {
		return facts.NoCause
	}
	return cause
}

func lastMatch(line string) (cause facts.Cause, found bool) {
	latest := -1
	for _, p := range patterns {
		if at := strings.LastIndex(line, p.text); at > latest {
			cause, latest = p.cause, at
		}
	}
	return cause, latest >= 0
}
