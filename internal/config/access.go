package config

// HTTP holds the variables of HTTP mode.
type HTTP struct{}

func loadHTTP(*environment) HTTP { return HTTP{} }

// AccessFile is the part of the file that says who may call.
type AccessFile struct{}

func (AccessFile) validate() error { return nil }
