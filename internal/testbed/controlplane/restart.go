package controlplane

import "os"

// RestartAPIServer stops the API server, calls whileDown, and starts the server
// again with the same address, keys and data.
func (c *ControlPlane) RestartAPIServer(whileDown func()) error {
	server := c.env.ControlPlane.GetAPIServer()
	keys, err := os.MkdirTemp(c.Dir, "apiserver-")
	if err != nil {
		return err
	}
	if err := os.CopyFS(keys, os.DirFS(server.CertDir)); err != nil { // envtest removes its own copy
		return err
	}
	if err := server.Stop(); err != nil {
		return err
	}
	whileDown()
	server.CertDir = keys
	return server.Start()
}

// EtcdURL returns the address of the cluster's etcd, which needs no credentials.
func (c *ControlPlane) EtcdURL() string { return c.env.ControlPlane.Etcd.URL.String() }
