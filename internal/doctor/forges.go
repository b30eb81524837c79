package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/connect"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/source/installed"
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
func checkInstalledConfig(ctx context.Context, s *installed.Server) Report {
	cfg, err := s.Config(ctx)
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		return Report{configCheck.unreadable(unread.Path, unread.Err, reinstall, useLocalConfig)}
	} else if err == nil {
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

func checkInstalledForge(ctx context.Context, s *installed.Server, f config.Forge) Report {
	fromInside := fmt.Sprintf("check it from the server's pod: kubectl -n %s exec deployment/%s -- "+
		"/runnergate doctor --forges-only --config '%s'",
		s.Deployment.Namespace, s.Deployment.Name, strings.ReplaceAll(s.Flag("config"), "'", `'\''`))
	files, err := s.Credentials(ctx, f)
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		return Report{forgeCheck(f).unreadable(unread.Path, unread.Err,
			"create it, or correct the name or key that the forge is given", fromInside)}
	} else if err != nil {
		return Report{forgeCheck(f).result(Unchecked, "%v", err).fix("%s", fromInside)}
	}
	report := diagnose(ctx, f, files.Read)
	if first := &report[0]; first.Status == Unchecked {
		first.Fix = "the server may still reach it, so " + fromInside
	}
	return report
}

func forgeCheck(f config.Forge) check { return forgesCheck + " " + check(f.Name) }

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
