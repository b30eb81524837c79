package doctor

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/source/installed"
)

// Status is how one check ended.
type Status string

// The statuses.
const (
	OK        Status = "ok"
	Advice    Status = "warn"
	Fault     Status = "FAIL"
	Unchecked Status = "unchecked"
)

// Result is one line of the report.
type Result struct {
	Status Status
	Check  string
	Detail string
	Fix    string
}

// check names a line, and makes its results.
type check string

func (c check) result(status Status, format string, args ...any) Result {
	return Result{Status: status, Check: string(c), Detail: fmt.Sprintf(format, args...)}
}

// cannotRead is the result when the cluster did not return what the check needs.
func (c check) cannotRead(what string, err error) Result {
	return c.result(Unchecked, "cannot read %s: %v", what, err)
}

func (r Result) fix(format string, args ...any) Result {
	r.Fix = fmt.Sprintf(format, args...)
	return r
}

// Report holds the results in the order in which they are best fixed.
type Report []Result

func (r Report) count(status Status) (n int) {
	for _, result := range r {
		if result.Status == status {
			n++
		}
	}
	return n
}

// ExitCode puts a fault first, since a fault often leaves later checks undone.
func (r Report) ExitCode() int {
	switch {
	case r.count(Fault) > 0:
		return report.ExitFindings
	case r.count(Unchecked) > 0:
		return report.ExitIncomplete
	}
	return report.ExitClean
}

// Print writes a line for each result, with its fix below, and a summary.
func (r Report) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, result := range r {
		fmt.Fprintf(table, "%s\t%s\t%s\n", result.Status, result.Check, phrase.Line(result.Detail))
		if result.Status != OK && result.Fix != "" {
			fmt.Fprintf(table, "\t\tfix: %s\n", phrase.Line(result.Fix))
		}
	}
	fmt.Fprintf(table, "\n%d ok, %d failed, %d with advice, %d unchecked\n",
		r.count(OK), r.count(Fault), r.count(Advice), r.count(Unchecked))
	return table.Flush()
}

// firstFew joins the first few names, so that a line stays short on a large cluster.
func firstFew(names []string) string {
	const limit = 3
	if len(names) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
	}
	return strings.Join(names, ", ")
}

// unreadable is the result for a file of the server's that could not be read, with the fix that suits the error.
func (c check) unreadable(file string, err error, ifAbsent, ifHidden string) Result {
	if _, absent := errors.AsType[installed.AbsentError](err); absent {
		return c.result(Fault, "the server has no file %s: %v", file, err).fix("%s", ifAbsent)
	}
	return c.cannotRead(file, err).fix("%s", ifHidden)
}
