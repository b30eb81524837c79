package controlplane

// StopControllers ends the controller manager, for a cluster that should hold many objects and act on none.
func (c *ControlPlane) StopControllers() { c.manager.Kill() }
