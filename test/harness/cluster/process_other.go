//go:build !linux

package cluster

import "os/exec"

func tieToParent(*exec.Cmd) {}
