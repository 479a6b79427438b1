package n8n

// ClaimedUser returns the user that the key names, or "". It proves nothing until n8n accepts the key.
func (c *Client) ClaimedUser() string { return c.claims().Get("sub").Str() }
