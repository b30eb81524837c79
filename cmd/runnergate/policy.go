package main

import (
	"fmt"

	"k8s.io/client-go/util/cert"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/connect"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/policy"
)

// maxCABytes keeps a CA well under what one environment variable can hold.
const maxCABytes = 32 << 10

// loadConfig returns nil if no file is named.
func loadConfig(file string) (*config.Config, error) {
	if file == "" {
		return nil, nil
	}
	cfg, err := config.Load(file)
	if err != nil {
		return nil, err
	}
	if err := policy.CheckOverrides(cfg); err != nil {
		return nil, fmt.Errorf("config %s: %w", file, err)
	}
	return cfg, nil
}

// loadPolicy reads the configuration and its credentials, and dials nothing. With no file, the policy has no forges.
func loadPolicy(file string) (policy.Policy, *forge.Set, error) {
	cfg, err := loadConfig(file)
	if cfg == nil {
		return policy.Policy{}, nil, err
	}
	forges, err := connect.All(cfg.Forges)
	if err != nil {
		return policy.Policy{}, nil, fmt.Errorf("config %s: %w", file, err)
	}
	return policy.Policy{Config: cfg, Sources: policy.Sources{Forges: forges, ForgeCA: forgeCAs(cfg.Forges)}}, forges, nil
}

// forgeCAs reads a forge's caFile at each call, so that a new pod gets the current CA.
func forgeCAs(forges []config.Forge) func(name string) string {
	return func(name string) string {
		for _, f := range forges {
			if f.Name == name && f.CAFile != "" {
				return certificatesIn(func() ([]byte, error) { return config.ReadFile(f.CAFile) })
			}
		}
		return ""
	}
}

// certificatesIn leaves out anything else in the file, such as a key: the result goes into pod specs.
func certificatesIn(file transport.File) string {
	text, _ := file.Text() // a broken file gives none, and calls to the forge report it
	certificates, _ := cert.ParseCertsPEM([]byte(text))
	pem, _ := cert.EncodeCertificates(certificates...)
	if len(pem) > maxCABytes {
		return ""
	}
	return string(pem)
}
