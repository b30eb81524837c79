package chart_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"runnergate.io/runnergate/e2e/chart"
)

const apiServerPeers = "webhookFrom: [{ipBlock: {cidr: 10.0.0.0/28}}]"

func TestTheNetworkPolicyLimitsTheWebhookPortToItsPeers(t *testing.T) {
	assert.NotContains(t, render(t, ""), "NetworkPolicy/runnergate")

	const monitoring = ", metricsFrom: [{namespaceSelector: {matchLabels: {team: monitoring}}}]"
	for more, metricsPeers := range map[string]int{"": 0, monitoring: 1} {
		all := render(t, "ports: {webhook: 9443}\nnetworkPolicy: {enabled: true, "+apiServerPeers+more+"}")
		policy := decode[networkingv1.NetworkPolicy](t, all, "NetworkPolicy/runnergate").Spec
		assert.NotEmpty(t, policy.PodSelector.MatchLabels)
		assert.Subset(t, podTemplate(t, all).Labels, policy.PodSelector.MatchLabels)
		assert.Equal(t, []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}, policy.PolicyTypes)
		peers := map[int]int{}
		for _, rule := range policy.Ingress {
			for _, port := range rule.Ports {
				peers[port.Port.IntValue()] = len(rule.From)
			}
		}
		assert.Equal(t, map[int]int{9443: 1, 8080: metricsPeers, 8081: 0}, peers)
		assert.Equal(t, "10.0.0.0/28", policy.Ingress[0].From[0].IPBlock.CIDR)
	}
}

func TestTheClientCAIsMountedAndAChangeRollsThePods(t *testing.T) {
	const flag, pem = "--client-ca=/etc/runnergate/config/client-ca.crt", "-----BEGIN CERTIFICATE-----\nAAAA\n"
	assert.NotContains(t, podTemplate(t, render(t, "")).Spec.Containers[0].Args, flag)

	all := render(t, fmt.Sprintf("tls: {clientCA: %q}", pem))
	assert.Contains(t, podTemplate(t, all).Spec.Containers[0].Args, flag)
	mounted := decode[corev1.ConfigMap](t, all, "ConfigMap/"+volume(t, all, "config").ConfigMap.Name)
	assert.Equal(t, pem, mounted.Data["client-ca.crt"])
	assert.NotEqual(t, podTemplate(t, all), podTemplate(t, render(t, fmt.Sprintf("tls: {clientCA: %q}", pem+"BBBB"))))
}

func TestAccessValuesThatWouldNotWorkAreRefused(t *testing.T) {
	const onHost = "hostNetwork: true\nports: {webhook: 10260}\n"
	for _, c := range []struct{ values, want string }{
		{"networkPolicy: {enabled: true}", "networkPolicy.webhookFrom"},
		{"networkPolicy: {enabled: true, webhookFrom: [{cidr: 10.0.0.0/28}]}", "'cidr' not allowed"},
		{onHost + "networkPolicy: {enabled: true, " + apiServerPeers + "}", "does not apply to a pod with hostNetwork"},
		{"tls: {clientCA: LS0tLS}", "tls.clientCA must be the PEM"},
		{"tls: {clientCA: '-----BEGIN CERTIFICATE----- -----BEGIN PRIVATE KEY-----'}", "with no key"},
	} {
		_, err := chart.Render(c.values)
		assert.ErrorContains(t, err, c.want, c.values)
	}
}
