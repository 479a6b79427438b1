package n8n

import (
	"cmp"
	"encoding/base64"
	"fmt"

	"patchbay/internal/jsontree"
)

// After returns the cursor that goes on after the first n rows of this page,
// for a caller that shows only those. It suits the lists that n8n pages by
// offset, which are all but executions.
func (p PageRequest) After(n int) string {
	decoded, _ := base64.StdEncoding.DecodeString(p.Cursor)
	position, _ := jsontree.Parse(decoded) // nil, so all zeros, on the first page
	limit := cmp.Or(position.Get("limit").Int(), p.Limit, n)
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, `{"limit":%d,"offset":%d}`, limit, position.Get("offset").Int()+n))
}
