package runner

import "runnergate.io/runnergate/internal/object"

// These types have moved to package object. New code should import that.
//
//nolint:revive // each is documented there
type (
	Annotations     = object.Annotations
	Change          = object.Change
	Condition       = object.Condition
	Container       = object.Container
	ContainerState  = object.ContainerState
	ContainerStatus = object.ContainerStatus
	EnvSource       = object.EnvSource
	EnvVar          = object.EnvVar
	Kind            = object.Kind
	Labels          = object.Labels
	Metadata        = object.Metadata
	Mount           = object.Mount
	Named           = object.Named
	Object          = object.Object
	Ordinals        = object.Ordinals
	Owner           = object.Owner
	Placed          = object.Placed
	Readiness       = object.Readiness
	SecretKey       = object.SecretKey
	SecurityContext = object.SecurityContext
	Spec            = object.Spec
	Status          = object.Status
	Stored          = object.Stored
	Strategy        = object.Strategy
	Template        = object.Template
	Termination     = object.Termination
	Trigger         = object.Trigger
	Unread          = object.Unread
	ValueSource     = object.ValueSource
	Volume          = object.Volume
)

// These constants have moved to package object.
const (
	ARCTokenExpiryAnnotation = object.ARCTokenExpiryAnnotation
	AbandonedAnnotation      = object.AbandonedAnnotation
	ArgoTrackingAnnotation   = object.ArgoTrackingAnnotation
	ForgeAnnotation          = object.ForgeAnnotation
	HelmReleaseAnnotation    = object.HelmReleaseAnnotation
	KindClaim                = object.KindClaim
	KindDaemonSet            = object.KindDaemonSet
	KindDeployment           = object.KindDeployment
	KindEphemeralRunner      = object.KindEphemeralRunner
	KindJob                  = object.KindJob
	KindPod                  = object.KindPod
	KindReplicaSet           = object.KindReplicaSet
	KindScaleSet             = object.KindScaleSet
	KindStatefulSet          = object.KindStatefulSet
	ScopeAnnotation          = object.ScopeAnnotation
	StateFileAnnotation      = object.StateFileAnnotation
	TokenEnvAnnotation       = object.TokenEnvAnnotation
)

// These functions and variables have moved to package object.
var (
	Compare      = object.Compare
	DecodeError  = object.DecodeError
	FieldOf      = object.FieldOf
	KindOf       = object.KindOf
	MeantForUs   = object.MeantForUs
	SplitOrdinal = object.SplitOrdinal
	Kinds        = object.Kinds
)
