// Package slim lets a struct of a few fields take an API object's place in an
// informer's store. ObjectMeta alone is larger than all that runnergate keeps of a pod.
package slim

import (
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Meta is what a store needs to know of an object. Embed it, and never change the result.
type Meta struct{ Namespace, Name string }

// MetaOf returns an object's Meta.
func MetaOf(object metav1.Object) Meta {
	return Meta{Namespace: Shared(object.GetNamespace()), Name: object.GetName()}
}

// Shared returns one copy of a text that many objects have.
func Shared[T ~string](text T) T { return unique.Make(text).Value() }

// GetObjectMeta implements metav1.ObjectMetaAccessor.
func (m *Meta) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name}
}

// GetObjectKind implements runtime.Object.
func (*Meta) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object, for the lists that fill a store. They copy nothing.
func (m *Meta) DeepCopyObject() runtime.Object { return new(*m) }
