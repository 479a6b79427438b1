package store

import (
	"bytes"
	"slices"
	"testing"
	"time"
)

func saveSnapshots(t *testing.T, s *Store, snap Snapshot, count int) {
	t.Helper()
	for range count {
		if _, err := s.SaveSnapshot(t.Context(), snap, []byte(`{}`)); err != nil {
			t.Fatal(err)
		}
	}
}

func wantNumbers(t *testing.T, s *Store, h History, want ...int64) {
	t.Helper()
	page, total, err := s.Snapshots(t.Context(), h, 100, 0)
	var got []int64
	for _, snap := range page {
		got = append(got, snap.Number)
	}
	if err != nil || total != len(want) || !slices.Equal(got, want) {
		t.Errorf("%+v has %v of %d (%v), want %v", h, got, total, err, want)
	}
}

func TestSnapshotReadsBackOnlyInItsInstance(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *Store) {
		body := bytes.Repeat([]byte(`{"name":"😀"}`), 1000)
		want := Snapshot{Instance: "a", WorkflowID: "w", WorkflowName: "nul \x00", VersionID: "v", Author: "u", Cause: "c", OperationCount: 2, CreatedAt: 5}
		id, err := s.SaveSnapshot(t.Context(), want, body)
		if err != nil {
			t.Fatal(err)
		}
		want.ID, want.Number, want.Size = id, 1, len(body)
		if got, gotBody, err := replicaOf(t, s).Snapshot(t.Context(), "a", id); err != nil || got != want || !bytes.Equal(gotBody, body) {
			t.Errorf("got %+v, %v", got, err)
		}
		if _, gotBody, err := s.Snapshot(t.Context(), "b", id); err != nil || gotBody != nil {
			t.Errorf("another instance got %d bytes, %v", len(gotBody), err)
		}
	})
}

func TestPruneTouchesOnlyItsHistory(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *Store) {
		saveSnapshots(t, s, Snapshot{Instance: "a", WorkflowID: "w", Author: "ann"}, 2)
		saveSnapshots(t, s, Snapshot{Instance: "a", WorkflowID: "w", Author: "bob"}, 3)
		saveSnapshots(t, s, Snapshot{Instance: "b", WorkflowID: "w", Author: "bob"}, 2)
		if removed, err := s.PruneSnapshots(t.Context(), History{"a", "w", "bob"}, 1); err != nil || removed != 2 {
			t.Errorf("removed %d, %v", removed, err)
		}
		wantNumbers(t, s, History{"a", "w", ""}, 5, 2, 1)
		wantNumbers(t, s, History{"a", "w", "ann"}, 2, 1)
		wantNumbers(t, s, History{"b", "w", ""}, 2, 1)
	})
}

func TestTheNewestTenSnapshotsNeverExpire(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *Store) {
		saveSnapshots(t, s, Snapshot{Instance: "a", WorkflowID: "few", CreatedAt: 1}, 2)
		saveSnapshots(t, s, Snapshot{Instance: "a", WorkflowID: "old", CreatedAt: 1}, 12)
		saveSnapshots(t, s, Snapshot{Instance: "a", WorkflowID: "busy", CreatedAt: 1}, 1)
		saveSnapshots(t, s, Snapshot{Instance: "a", WorkflowID: "busy", CreatedAt: 100}, 11)
		if err := s.ExpireSnapshots(t.Context(), "a", time.UnixMilli(50)); err != nil {
			t.Fatal(err)
		}
		wantNumbers(t, s, History{"a", "few", ""}, 2, 1)
		wantNumbers(t, s, History{"a", "old", ""}, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3)
		wantNumbers(t, s, History{"a", "busy", ""}, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2)
	})
}

func TestOnlyTheLastMarkedDraftIsOurs(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *Store) {
		for _, version := range []string{"v1", "v2"} {
			if err := s.MarkOwnDraft(t.Context(), "a", "w", version); err != nil {
				t.Fatal(err)
			}
		}
		for key, want := range map[[2]string]bool{{"a", "v2"}: true, {"a", "v1"}: false, {"b", "v2"}: false} {
			if own, err := s.IsOwnDraft(t.Context(), key[0], "w", key[1]); err != nil || own != want {
				t.Errorf("%v: got %v, %v", key, own, err)
			}
		}
	})
}
