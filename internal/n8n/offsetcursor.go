package n8n

import (
	"cmp"
	"encoding/base64"
	"fmt"

	"patchbay/internal/jsontree"
)

// position reads the cursor of a list that n8n pages by offset, as it does all but executions.
func (p PageRequest) position() (offset, limit int) {
	decoded, _ := base64.StdEncoding.DecodeString(p.Cursor)
	cursor, _ := jsontree.Parse(decoded) // nil, so all zeros, on the first page
	return max(cursor.Get("offset").Int(), 0), max(cmp.Or(cursor.Get("limit").Int(), p.Limit), 1)
}

// After returns the cursor that goes on after the first n rows of this page,
// for a caller that shows only those.
func (p PageRequest) After(n int) string {
	offset, limit := p.position()
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, `{"limit":%d,"offset":%d}`, limit, offset+n))
}

// PageOf pages rows that are at hand, with cursors like n8n's.
func PageOf[T any](rows []T, request PageRequest) Page[T] {
	offset, limit := request.position()
	rows = rows[min(offset, len(rows)):]
	if len(rows) <= limit {
		return Page[T]{Data: rows}
	}
	return Page[T]{Data: rows[:limit], NextCursor: request.After(limit)}
}
