package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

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
	local, err := loadConfig(configFile)
	if err != nil {
		return nil, err
	}
	live, err := k.connectLive()
	if err != nil {
		return nil, err
	}
	if live.setup = installed.Local(local); local == nil {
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
