package main

import (
	"errors"
	"fmt"
	"os"

	"k8s.io/client-go/util/cert"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/connect"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/rule"
)

// maxCABytes keeps a CA well under what one environment variable can hold.
const maxCABytes = 32 << 10

// loadPolicy reads the configuration and its credentials, and dials nothing. With no file, the policy has no forges.
func loadPolicy(file string) (policy.Policy, *forge.Set, error) {
	if file == "" {
		return policy.Policy{}, nil, nil
	}
	cfg, err := config.Load(file)
	if err != nil {
		return policy.Policy{}, nil, err
	}
	forges, err := connect.All(cfg.Forges)
	if err = errors.Join(policy.CheckOverrides(cfg), err); err != nil {
		return policy.Policy{}, nil, fmt.Errorf("config %s: %w", file, err)
	}
	preflight := rule.Preflight{Image: cfg.PreflightImage, CAs: map[string]string{}}
	for _, f := range cfg.Forges {
		if pem, err := os.ReadFile(f.CAFile); err == nil && len(pem) <= maxCABytes {
			preflight.CAs[f.Name] = certificatesIn(pem)
		}
	}
	return policy.Policy{Config: cfg, Forges: forges, Preflight: preflight}, forges, nil
}

// certificatesIn leaves out anything else in the file, such as a key: the result goes into pod specs.
func certificatesIn(file []byte) string {
	certificates, _ := cert.ParseCertsPEM(file) // connect has refused a file with none
	pem, _ := cert.EncodeCertificates(certificates...)
	return string(pem)
}
