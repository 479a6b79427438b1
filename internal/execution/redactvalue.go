package execution

import "patchbay/internal/jsontree"

// RedactValue removes the secrets from execution data that comes without its
// execution, such as an evaluation case or the error of a service.
func RedactValue(value *jsontree.Value) {
	var secrets Secrets
	secrets.mask(value)
	secrets.scrub(value, secrets.clean)
}
