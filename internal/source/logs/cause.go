package logs

import (
	"strings"

	"runnergate.io/runnergate/internal/facts"
)

// signs are the fixed strings that a log is matched against.
var signs = []struct {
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
	{"unavailable: ", facts.ForgeUnreachable},
	// A runner that got this far has recovered from whatever came before.
	{"Runner registered successfully", facts.NoCause},
	{"declare successfully", facts.NoCause},
	{"declared successfully", facts.NoCause},
	{"Listening for Jobs", facts.NoCause},
}

// CauseIn returns the last known cause in a log.
func CauseIn(log string) facts.Cause {
	cause, latest := facts.NoCause, -1
	for _, sign := range signs {
		if at := strings.LastIndex(log, sign.text); at > latest {
			cause, latest = sign.cause, at
		}
	}
	return cause
}
