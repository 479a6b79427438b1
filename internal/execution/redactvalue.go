package execution

import "patchbay/internal/jsontree"

// RedactValue removes the secrets from execution data that comes without its
// execution, such as the inputs and outputs of an evaluation case.
func RedactValue(value *jsontree.Value) {
	var secrets Secrets
	secrets.mask(value)
	secrets.Scrub(value)
}
