package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// remedyStep is a run of indented lines in a remedy: either kubectl commands or a YAML snippet.
type remedyStep struct {
	heading  string // the sentences above it
	commands []string
	snippet  string
}

func remedySteps(remedy string) (steps []remedyStep) {
	var heading string
	inStep := false
	for line := range strings.Lines(remedy) {
		if !strings.HasPrefix(line, " ") {
			if inStep {
				heading = ""
			}
			heading, inStep = heading+line, false
			continue
		}
		command := strings.TrimSpace(line)
		isCommand := strings.HasPrefix(command, "kubectl ")
		if !inStep || isCommand != (steps[len(steps)-1].snippet == "") {
			steps, inStep = append(steps, remedyStep{heading: heading}), true
		}
		if step := &steps[len(steps)-1]; isCommand {
			step.commands = append(step.commands, command)
		} else {
			step.snippet += line
		}
	}
	return steps
}

// verbOf returns the verb of a kubectl command.
func verbOf(command string) string {
	words := strings.Fields(command)
	if words[1] == "-n" {
		return words[3]
	}
	return words[1]
}

func (s remedyStep) readOnly() bool {
	return s.snippet == "" && !slices.ContainsFunc(s.commands, func(command string) bool {
		return !slices.Contains([]string{"get", "describe", "logs", "events"}, verbOf(command))
	})
}

// alternatives returns each way to follow a remedy. A step headed "Then" or "Also" belongs to all the ways above it.
func alternatives(remedy string) (all [][]remedyStep) {
	for _, step := range slices.DeleteFunc(remedySteps(remedy), remedyStep.readOnly) {
		continues := strings.HasPrefix(step.heading, "Then") || strings.HasPrefix(step.heading, "Also")
		if !continues || len(all) == 0 {
			all = append(all, []remedyStep{step})
			continue
		}
		for i := range all {
			all[i] = append(all[i], step)
		}
	}
	return all
}

// deleteCommands returns the commands of a remedy or a denial that delete something.
func deleteCommands(text string) (commands []string) {
	for line := range strings.Lines(text) {
		if _, command, found := strings.Cut(line, "kubectl "); found && slices.Contains(strings.Fields(command), "delete") {
			commands = append(commands, "kubectl "+strings.TrimSpace(command))
		}
	}
	return commands
}

// mergeSnippet edits a manifest as a person would: it adds fields, and matches list items by name.
func mergeSnippet(into, snippet any) any {
	switch snippet := snippet.(type) {
	case map[string]any:
		fields, _ := into.(map[string]any)
		if fields == nil {
			fields = map[string]any{}
		}
		for key, value := range snippet {
			if fields[key] = mergeSnippet(fields[key], value); value == nil {
				delete(fields, key)
			}
		}
		return fields
	case []any:
		items, _ := into.([]any)
		for _, item := range snippet {
			if i := indexByName(items, nameOf(item)); i >= 0 {
				items[i] = mergeSnippet(items[i], item)
			} else {
				items = append(items, item)
			}
		}
		return items
	}
	return snippet
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

func indexByName(items []any, name string) int {
	return slices.IndexFunc(items, func(item any) bool { return name != "" && nameOf(item) == name })
}

func TestARemedyIsSplitIntoItsAlternatives(t *testing.T) {
	t.Parallel()
	const remedy = "Look first.\n  kubectl -n ci get pv\nKeep it:\n  kubectl patch pv a\n  kubectl annotate pv a\n" +
		"Or annotate it:\n  metadata:\n    name: a\nThen retry:\n  kubectl -n ci delete pod b"
	retry := remedyStep{heading: "Then retry:\n", commands: []string{"kubectl -n ci delete pod b"}}
	assert.Equal(t, [][]remedyStep{
		{{heading: "Keep it:\n", commands: []string{"kubectl patch pv a", "kubectl annotate pv a"}}, retry},
		{{heading: "Or annotate it:\n", snippet: "  metadata:\n    name: a\n"}, retry},
	}, alternatives(remedy))
	assert.Equal(t, retry.commands, deleteCommands(remedy))
}
