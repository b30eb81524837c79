package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	openreports "github.com/openreports/reports-api/apis/openreports.io/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
)

const (
	// OpenReportName is the name of the Report in each namespace.
	OpenReportName = "runnergate"
	// DigestAnnotation holds a hash of what a Report says, apart from ages and times.
	DigestAnnotation = "runnergate.io/digest"

	// maxOpenReportBytes keeps a Report well under etcd's limit of 1.5 MiB. It holds about 1,500 results.
	maxOpenReportBytes = 512 << 10
	maxMessageBytes    = 1024
)

// OpenReportKind is the kind that OpenReport returns.
var OpenReportKind = openreports.SchemeGroupVersion.WithKind("Report")

// The results that OpenReports knows.
const (
	resultFail  openreports.Result = "fail"
	resultError openreports.Result = "error"
	resultWarn  openreports.Result = "warn"
	resultSkip  openreports.Result = "skip"
	resultPass  openreports.Result = "pass"
)

// resultOrder puts first what must not be cut from a Report that is too large.
var resultOrder = []openreports.Result{resultFail, resultError, resultWarn, resultSkip, resultPass}

// OpenReport returns a namespace's Report. The summary counts every result, even if not all are listed.
// Each line of unread, which is what the scan could not see, becomes an error.
func OpenReport(namespace string, evaluations []policy.Evaluation, unread []string, now time.Time) *openreports.Report {
	r := &openreports.Report{Source: OpenReportName}
	r.SetGroupVersionKind(OpenReportKind)
	r.Namespace, r.Name = namespace, OpenReportName
	r.Labels = map[string]string{"app.kubernetes.io/managed-by": OpenReportName}

	count := map[openreports.Result]int{resultError: len(unread)}
	for _, e := range evaluations {
		for _, result := range e.Results {
			count[openOutcome(result)]++
		}
	}
	r.Summary = openreports.ReportSummary{
		Fail: count[resultFail], Error: count[resultError], Warn: count[resultWarn],
		Skip: count[resultSkip], Pass: count[resultPass],
	}
	listResults(r, now, func(outcome openreports.Result) iter.Seq[openreports.ReportResult] {
		return entriesWith(outcome, evaluations, unread)
	})
	return r
}

// entriesWith makes the entries one at a time, because a large namespace has far more than its Report holds.
func entriesWith(
	outcome openreports.Result, evaluations []policy.Evaluation, unread []string,
) iter.Seq[openreports.ReportResult] {
	return func(yield func(openreports.ReportResult) bool) {
		for _, what := range unread {
			entry := openreports.ReportResult{Policy: "scan", Result: resultError, Description: "Could not see " + what + "."}
			if outcome == resultError && !yield(entry) {
				return
			}
		}
		for _, e := range evaluations {
			for _, result := range e.Results {
				if openOutcome(result) == outcome && !yield(openEntry(e.Subject.Reference(), result)) {
					return
				}
			}
		}
	}
}

func openOutcome(result rule.Result) openreports.Result {
	switch result.Outcome {
	case rule.Unknown:
		return resultError
	case rule.Skipped:
		return resultSkip
	case rule.Fail:
		if action := Worst(result.Findings).Action; action == rule.Deny || action == rule.Report {
			return resultFail
		}
		return resultWarn
	}
	return resultPass
}

func openEntry(about corev1.ObjectReference, result rule.Result) openreports.ReportResult {
	entry := openreports.ReportResult{
		Policy: result.Rule.ID, Rule: result.Rule.ID, Result: openOutcome(result), Subjects: []corev1.ObjectReference{about},
	}
	switch result.Outcome {
	case rule.Unknown:
		entry.Description = sentence(result.Reason)
	case rule.Skipped:
		entry.Description = phrase.Line(result.Reason)
	case rule.Fail:
		if entry.Severity = "low"; entry.Result == resultFail {
			entry.Severity = "high"
		}
		worst := Worst(result.Findings)
		entry.Properties = map[string]string{"action": string(worst.Action), "field": phrase.Line(worst.Field)}
		messages := make([]string, len(result.Findings))
		for i, f := range result.Findings {
			messages[i] = Brief(f)
		}
		entry.Description = strings.Join(messages, " ")
	}
	return entry
}

// WorstFirst orders findings by how serious their action is.
func WorstFirst(a, b *rule.Finding) int {
	order := []rule.Action{rule.Deny, rule.Report, rule.Mutate, rule.Warn}
	return cmp.Compare(slices.Index(order, a.Action), slices.Index(order, b.Action))
}

// Worst returns the first of the findings that have the most serious action. There must be at least one.
func Worst(findings []rule.Finding) *rule.Finding {
	worst := &findings[0]
	for i := range findings {
		if WorstFirst(&findings[i], worst) < 0 {
			worst = &findings[i]
		}
	}
	return worst
}

// passingTime matches an age as phrase.Age writes it, such as 3h20m, and a time in RFC 3339.
var passingTime = regexp.MustCompile(` (\d+[smhdy]){1,2}\b|\d{4}-\d\d-\d\dT[\d:.]+Z`)

// listResults adds results until the Report is full, and sets its digest.
// It measures them without their ages, so that the passing of time cannot change which ones fit.
func listResults(
	r *openreports.Report, now time.Time, entries func(openreports.Result) iter.Seq[openreports.ReportResult],
) {
	const timestampBytes = len("1000000000")
	digest, size := sha256.New(), 0
	_ = json.NewEncoder(digest).Encode(r.Summary) // neither these types nor a hash can fail
	for _, result := range resultOrder {
		for entry := range entries(result) {
			entry.Source, entry.Category, entry.Scored = OpenReportName, "CI runners", true
			timeless := entry
			timeless.Description = phrase.Truncate(passingTime.ReplaceAllString(entry.Description, " 000d00h"), maxMessageBytes)
			encoded, _ := json.Marshal(timeless)
			if size += len(encoded) + timestampBytes; size > maxOpenReportBytes {
				r.Configuration = &openreports.ReportConfiguration{Limits: openreports.Limits{MaxResults: len(r.Results)}}
				break
			}
			digest.Write(encoded)
			entry.Description = phrase.Truncate(entry.Description, maxMessageBytes)
			entry.Timestamp = metav1.Timestamp{Seconds: now.Unix()}
			r.Results = append(r.Results, entry)
		}
	}
	r.Annotations = map[string]string{DigestAnnotation: hex.EncodeToString(digest.Sum(nil)[:16])}
}
