package doctor

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
)

const quotaCheck check = "quota"

// checkQuotas finds the enforce namespaces in which the token Secret does not exist and cannot be created.
func (d *Doctor) checkQuotas(ctx context.Context, namespaces []string) (report Report) {
	if len(namespaces) == 0 {
		return nil
	}
	var quotas corev1.ResourceQuotaList
	if err := d.client.List(ctx, &quotas); err != nil {
		return Report{quotaCheck.cannotRead("the ResourceQuotas", err)}
	}
	for _, quota := range quotas.Items {
		resource := fullSecretLimit(quota.Status)
		if resource == "" || !slices.Contains(namespaces, quota.Namespace) {
			continue
		}
		secret := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: object.KindSecret}}
		key := client.ObjectKey{Namespace: quota.Namespace, Name: scope.SecretName}
		if err := d.client.Get(ctx, key, secret); apierrors.IsNotFound(err) {
			report = append(report, quotaCheck.result(Fault,
				"namespace %s has used up its quota of Secrets, so %s cannot be created and no runner there gets a token",
				key.Namespace, key.Name).fix("raise %s in the ResourceQuota %s by at least one", resource, quota.Name))
		} else if err != nil {
			report = append(report, quotaCheck.cannotRead("the Secret "+key.String()+", whose quota is used up", err))
		}
	}
	if report == nil {
		return Report{quotaCheck.result(OK, "no ResourceQuota stops %s from being created", scope.SecretName)}
	}
	return report
}

// fullSecretLimit returns the name of a limit on Secrets that has been reached, or "".
func fullSecretLimit(quota corev1.ResourceQuotaStatus) corev1.ResourceName {
	for _, name := range []corev1.ResourceName{corev1.ResourceSecrets, "count/secrets"} {
		if limit, set := quota.Hard[name]; set && limit.Cmp(quota.Used[name]) <= 0 {
			return name
		}
	}
	return ""
}
