package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/source/installed"
)

// liveCluster is what scan and adopt start from.
type liveCluster struct {
	api       *cluster.API
	reader    client.Reader
	namespace string // of the context
	setup     installed.Setup
}

// connectWith reads the configuration from a file or, with no file, from the install.
func (k kubeFlags) connectWith(ctx context.Context, configFile string) (*liveCluster, error) {
	local, _, err := loadPolicy(configFile)
	if err != nil {
		return nil, err
	}
	live, err := k.connectLive()
	if err != nil {
		return nil, err
	}
	if local.Config != nil {
		live.setup = installed.Local(local.Config)
	} else {
		live.setup = installed.Load(ctx, live.reader)
	}
	return live, nil
}

func (k kubeFlags) connectLive() (*liveCluster, error) {
	api, namespace, err := k.connect()
	if err != nil {
		return nil, err
	}
	cfg, _ := k.restConfig() // connect has reported any error
	reader, err := client.New(cfg, client.Options{})
	return &liveCluster{api: api, reader: reader, namespace: namespace}, err
}

// policy has no forges if there is no configuration.
func (l *liveCluster) policy() (policy.Policy, *forge.Set, error) {
	if l.setup.Config == nil {
		return policy.Policy{}, nil, nil
	}
	forges, outOfReach, err := l.setup.Connect(l.setup.Config.Forges)
	return policy.Policy{Config: l.setup.Config, Sources: policy.Sources{Forges: forges}, OutOfReach: outOfReach},
		forges, err
}
