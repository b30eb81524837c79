package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"runnergate.io/runnergate/internal/scope"
)

// record is a registered runner.
type record struct {
	scope.Record
	of           *entity
	uuid, secret string
}

// AddRunner registers a runner with a scope, which may be "@instance" on Forgejo, and returns the record's ID.
func (w *store) AddRunner(scopeName string, runner scope.Record) (int64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	of := w.named(scopeName)
	if scopeName == "@instance" {
		of = w.instance
	}
	if of == nil {
		return 0, fmt.Errorf("%s does not exist", scopeName)
	}
	return w.addRecord(&record{Record: runner, of: of}), nil
}

func (w *store) addRecord(r *record) int64 {
	w.lastID++
	r.ID, w.records = w.lastID, append(w.records, r)
	return r.ID
}

// SetRunnerStatus changes what the fake says of a runner.
func (w *store) SetRunnerStatus(id int64, status scope.RunnerStatus) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.records {
		if r.ID == id {
			r.Status = status
		}
	}
}

// listRecords renders the records that pass a test. A deleted scope's records are gone.
func (w *store) listRecords(test func(*record) bool, render func(*record) object) []object {
	list := []object{}
	for _, r := range w.records {
		if (r.of == w.instance || w.exists(r.of)) && test(r) {
			list = append(list, render(r))
		}
	}
	return list
}

// deleteRecord removes the record that a route names, if it passes a test.
func (w *store) deleteRecord(request *http.Request, test func(*record) bool) bool {
	before := len(w.records)
	w.records = slices.DeleteFunc(w.records, func(r *record) bool {
		return strconv.FormatInt(r.ID, 10) == request.PathValue("runner") && test(r)
	})
	return len(w.records) < before
}
