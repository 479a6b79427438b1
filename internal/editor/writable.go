package editor

import (
	"slices"

	"patchbay/internal/jsontree"
)

// WritableSetting returns a setting's value in the type that a write takes, or
// nil for a name or value that n8n's API refuses.
func WritableSetting(given jsontree.Member) *jsontree.Value {
	if known, ok := settingNamed(given.Key); ok {
		given.Value = jsontree.Coerce(given.Value, known.kind)
	}
	if checkSetting(given) != nil && !slices.Contains(ignoredSettings, given.Key) {
		return nil
	}
	return given.Value
}
