package config

// Webhooks holds the credentials with which runs authenticate to trigger nodes.
type Webhooks []struct{}

func (Webhooks) validate() error { return nil }
