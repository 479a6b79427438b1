package lab

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
)

// NewMemberKey adds a user who can see none of the owner's workflows, and returns their API key.
func (n *N8N) NewMemberKey(tb testing.TB) string {
	tb.Helper()
	invited := n.Editor(tb, http.MethodPost, "invitations", fmt.Sprintf(`[{"email":"%s@example.com","role":"global:member"}]`, Unique("member")))
	link := Must(url.Parse(invited.Index(0).Get("user", "inviteAcceptUrl").Str()))(tb)
	member := (&N8N{URL: n.URL}).newEditor() // with cookies of its own
	member.send(http.MethodPost, "invitations/accept",
		fmt.Sprintf(`{"token":%q,"firstName":"Lab","lastName":"Member","password":%q}`, link.Query().Get("token"), OwnerPassword))
	key := member.newAPIKey(member.send(http.MethodGet, "api-keys/scopes", "").String())
	return Must(key, member.err)(tb)
}
