package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/connect"
	"runnergate.io/runnergate/internal/policy"
)

const (
	configCheck check = "config"
	forgesCheck check = "forge"

	useLocalConfig = "give doctor a copy of the configuration and its credentials, with --config"
)

// Forges checks each forge of a local configuration, from this machine.
func Forges(ctx context.Context, cfg *config.Config) Report {
	report := Report{describe(cfg)}
	for _, f := range cfg.Forges {
		report = append(report, diagnose(ctx, f, config.ReadFile)...)
	}
	return report
}

func describe(cfg *config.Config) Result {
	if len(cfg.Forges) == 0 {
		return configCheck.result(OK, "mode %s, with no forge: scopes are not checked and no tokens are given out", cfg.Mode)
	}
	return configCheck.result(OK, "mode %s, with forges %s", cfg.Mode, firstFew(cfg.Directory.Names()))
}

// checkInstalledConfig checks the server's own configuration with its own credentials.
func checkInstalledConfig(ctx context.Context, s *server) Report {
	file := s.flag("config")
	text, err := s.read(ctx, file)
	if err != nil {
		return Report{configCheck.unreadable(file, err, reinstall, useLocalConfig)}
	}
	cfg, err := config.Parse(text)
	if err == nil {
		err = policy.CheckOverrides(cfg)
	}
	if err != nil {
		return Report{configCheck.result(Fault, "%s", strings.ReplaceAll(err.Error(), "\n", "; ")).
			fix("correct it where you installed it from; until then no new replica starts")}
	}
	report := Report{describe(cfg)}
	for _, f := range cfg.Forges {
		report = append(report, checkInstalledForge(ctx, s, f)...)
	}
	return report
}

func checkInstalledForge(ctx context.Context, s *server, f config.Forge) Report {
	fromInside := fmt.Sprintf("check it from the server's pod: kubectl -n %s exec deployment/%s -- "+
		"/runnergate doctor --forges-only --config '%s'",
		s.deployment.Namespace, s.deployment.Name, strings.ReplaceAll(s.flag("config"), "'", `'\''`))
	files := map[string][]byte{}
	for _, file := range filesOf(f) {
		content, err := s.read(ctx, file)
		if err != nil {
			return Report{forgeCheck(f).unreadable(file, err,
				"create it, or correct the name or key that the forge is given", fromInside)}
		}
		files[file] = content
	}
	// Outside the cluster, a Service's address could lead to another machine, which must not get the credential.
	if inside, err := isService(ctx, s.reader, f.URL); inside || err != nil {
		result := forgeCheck(f).result(Unchecked, "%s can be reached only from inside the cluster", f.URL)
		if err != nil {
			result.Detail = fmt.Sprintf("cannot find out whether %s is inside the cluster: %v", f.URL, err)
		}
		return Report{result.fix("%s", fromInside)}
	}
	report := diagnose(ctx, f, func(file string) ([]byte, error) { return files[file], nil })
	if first := &report[0]; first.Status == Unchecked {
		first.Fix = "the server may still reach it, so " + fromInside
	}
	return report
}

func forgeCheck(f config.Forge) check { return forgesCheck + " " + check(f.Name) }

func filesOf(f config.Forge) []string {
	files := []string{f.TokenFile, f.CAFile}
	if f.App != nil {
		files = append(files, f.App.PrivateKeyFile)
	}
	return slices.DeleteFunc(files, func(file string) bool { return file == "" })
}

// diagnose connects to one forge alone, so that another's bad file does not hide it.
func diagnose(ctx context.Context, f config.Forge, readFile func(string) ([]byte, error)) (report Report) {
	set, err := connect.AllFrom([]config.Forge{f}, readFile)
	if err != nil {
		return Report{forgeCheck(f).result(Fault, "%s", strings.TrimPrefix(err.Error(), "forges[0].")).
			fix("correct that file")}
	}
	for _, c := range set.Diagnose(ctx, f.Name) {
		report = append(report, forgeCheck(f).result(statusOf(c), "%s: %s", c.Name, c.Detail).fix("%s", c.Fix))
	}
	return report
}

func statusOf(c forge.Check) Status {
	switch {
	case c.Unknown:
		return Unchecked
	case c.Advice:
		return Advice
	case c.OK:
		return OK
	}
	return Fault
}
