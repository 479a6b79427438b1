package tools

import (
	"context"

	"patchbay/internal/tool"
)

// WorkflowTools returns the workflows that the caller's instance offers as tools. The server applies the policy.
func WorkflowTools(context.Context, *tool.Caller) tool.Set { return nil }

// FindWorkflowTool returns the workflow tool with that name, or nil and no error when there is none.
func FindWorkflowTool(context.Context, *tool.Caller, string) (*tool.Tool, error) { return nil, nil }

// WatchWorkflowTools calls changed whenever the list changes. It blocks until ctx ends.
func WatchWorkflowTools(context.Context, *tool.Caller, func()) {}

func runResources() []*tool.Resource { return nil }
