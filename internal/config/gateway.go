package config

import "strings"

// GatewayFile is the part of the file that configures workflow tools and the relay.
type GatewayFile struct{}

func (GatewayFile) validate() error { return nil }

func loadExpose(env *environment) string {
	expose := env.text("PATCHBAY_EXPOSE", "tag:mcp")
	if tag, isTag := strings.CutPrefix(expose, "tag:"); expose != "available" && expose != "none" && (!isTag || tag == "") {
		env.fail("PATCHBAY_EXPOSE", "must be tag:NAME, available or none; it is %q", expose)
	}
	return expose
}
