package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"runnergate.io/runnergate/internal/source/cluster"
)

// kubeFlags find a cluster as kubectl does: the flag, $KUBECONFIG, ~/.kube/config, or the pod's own identity.
type kubeFlags struct {
	clientcmd.ClientConfig
	overrides *clientcmd.ConfigOverrides
}

// addKubeFlags adds kubectl's connection flags, except for any name that the command already uses.
// cli-runtime has the same flags, but linking it doubles the size of the program and its memory.
func addKubeFlags(cmd *cobra.Command) kubeFlags {
	rules, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}
	rules.MigrationRules = nil // nothing here may write to the user's files
	flags, names := pflag.NewFlagSet("", pflag.ContinueOnError), clientcmd.RecommendedConfigOverrideFlags("")
	flags.StringVar(&rules.ExplicitPath, "kubeconfig", "", "kubeconfig `file` (default $KUBECONFIG, then ~/.kube/config)")
	names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{} // only some commands take one
	clientcmd.BindOverrideFlags(overrides, flags, names)
	cmd.Flags().AddFlagSet(flags)
	return kubeFlags{clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides), overrides}
}

func (k kubeFlags) restConfig() (*rest.Config, error) {
	cfg, err := k.ClientConfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: pass --kubeconfig, or set KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	if as := k.overrides.AuthInfo; as.Impersonate != "" && cfg.Impersonate.UserName == "" { // in a pod, it is ignored
		cfg.Impersonate.UserName, cfg.Impersonate.UID = as.Impersonate, as.ImpersonateUID
		cfg.Impersonate.Groups = as.ImpersonateGroups
	}
	// The API server has its own limits, and a review has no time to queue behind ours.
	cfg.QPS, cfg.UserAgent = -1, "runnergate/"+buildVersion()
	return cfg, nil
}

// connect returns a client, and the namespace to use when none is given.
func (k kubeFlags) connect() (api *cluster.API, namespace string, err error) {
	cfg, err := k.restConfig()
	if err != nil {
		return nil, "", err
	}
	if namespace, _, err = k.Namespace(); err != nil {
		return nil, "", fmt.Errorf("kubeconfig: %w", err)
	}
	api, err = cluster.NewAPI(cfg)
	return api, namespace, err
}

// ownNamespace returns the namespace of the server's pod. With a kubeconfig the server runs outside
// the cluster, and the context's namespace may be one that holds runners.
func (k kubeFlags) ownNamespace() string {
	kubeconfig, _ := k.RawConfig() // connect has reported any error
	if len(kubeconfig.Clusters) > 0 || k.overrides.ClusterInfo.Server != "" {
		return "runnergate-system"
	}
	namespace, _, _ := k.Namespace()
	return namespace
}
