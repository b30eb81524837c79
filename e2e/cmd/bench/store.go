package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// etcd accepts 128 operations and 1.5 MiB in one transaction.
const groupsPerTransaction = 16

type put struct {
	Request struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	} `json:"requestPut"`
}

// store writes n groups of up to eight objects straight to the cluster's etcd, as the API server stores them.
// That is many times faster than creating them, and passes no webhook.
func (s *site) store(ctx context.Context, n int, group func(i int) []client.Object) error {
	const writers = 4
	return inParallel((n+groupsPerTransaction-1)/groupsPerTransaction, writers, func(batch int) error {
		var puts []put
		for i := batch * groupsPerTransaction; i < min(n, (batch+1)*groupsPerTransaction); i++ {
			for _, object := range group(i) {
				p, err := s.putOf(object)
				if err != nil {
					return err
				}
				puts = append(puts, p)
			}
		}
		return s.commit(ctx, puts)
	})
}

func (s *site) putOf(object client.Object) (p put, err error) {
	kind, err := s.Client.GroupVersionKindFor(object)
	if err != nil {
		return p, err
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	resource := strings.ToLower(kind.Kind) + "s"
	p.Request.Key = []byte(path.Join("/registry", resource, object.GetNamespace(), object.GetName()))
	p.Request.Value, err = runtime.Encode(protobuf.NewSerializer(s.Client.Scheme(), s.Client.Scheme()), object)
	return p, err
}

func (s *site) commit(ctx context.Context, puts []put) error {
	body, err := json.Marshal(map[string][]put{"success": puts})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.EtcdURL()+"/v3/kv/txn", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("etcd: %s: %s", response.Status, answer)
	}
	return err
}
