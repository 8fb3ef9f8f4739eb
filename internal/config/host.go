package config

import (
	"cmp"
	"os"
)

// Hostname names this machine for people to read. It is empty if the system will not say.
func Hostname() string {
	name, _ := os.Hostname()
	return cmp.Or(os.Getenv("SPROCKET_HOSTNAME"), name)
}
