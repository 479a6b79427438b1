// Package buildinfo names this program to its users and peers.
package buildinfo

// Name is the program's name in MCP handshakes and client configurations.
const Name = "patchbay"

// Version is the program's version. A release build sets it through the linker.
var Version = "0.1.0"
