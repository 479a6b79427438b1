package store

import (
	"context"
	"database/sql"
	"maps"
)

// ToolList returns what [Store.SaveToolList] last kept for a tenant, or nil.
func (s *Store) ToolList(ctx context.Context, tenant string) (tools []byte, err error) {
	err = s.use(ctx, func(db *database) error {
		lists, err := queryAll(ctx, db.relaxed, oneColumn[[]byte], `SELECT tools FROM tool_lists WHERE tenant = $1`, tenant)
		if len(lists) > 0 {
			tools = lists[0]
		}
		return err
	})
	return tools, err
}

// SaveToolList replaces a tenant's tool list.
func (s *Store) SaveToolList(ctx context.Context, tenant string, tools []byte) error {
	return s.use(ctx, func(db *database) error {
		_, err := db.relaxed.ExecContext(ctx, `INSERT INTO tool_lists (tenant, tools) VALUES ($1, $2)
			ON CONFLICT (tenant) DO UPDATE SET tools = excluded.tools`, tenant, tools)
		return err
	})
}

// UpdateToolNames lets assign add to a tenant's map from tool name to workflow id,
// and keeps what it wrote. Processes take turns, so they agree on every name.
func (s *Store) UpdateToolNames(ctx context.Context, tenant string, assign func(owners map[string]string)) error {
	return s.inRelaxedTx(ctx, "tool names "+tenant, func(tx *sql.Tx) error {
		rows, err := queryAll(ctx, tx, func(row *[2]string) []any { return []any{&row[0], &row[1]} },
			`SELECT name, workflow_id FROM tool_names WHERE tenant = $1`, tenant)
		if err != nil {
			return err
		}
		before := make(map[string]string, len(rows))
		for _, row := range rows {
			before[row[0]] = row[1]
		}
		after := maps.Clone(before)
		assign(after)
		for name, workflowID := range after {
			if before[name] == workflowID {
				continue
			}
			if _, err := tx.ExecContext(ctx, `INSERT INTO tool_names (tenant, name, workflow_id) VALUES ($1, $2, $3)
				ON CONFLICT (tenant, name) DO UPDATE SET workflow_id = excluded.workflow_id`, tenant, name, workflowID); err != nil {
				return err
			}
		}
		return nil
	})
}
