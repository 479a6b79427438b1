package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"patchbay/internal/textfile"
)

// HTTP holds the variables of HTTP mode.
type HTTP struct {
	Address       string        // HOST and PORT
	Token         Secret        // AUTH_TOKEN, or else AUTH_TOKEN_FILE
	FailureWindow time.Duration // AUTH_RATE_LIMIT_WINDOW
	FailureLimit  int           // AUTH_RATE_LIMIT_MAX
	PublicURL     string        // BASE_URL, or else PUBLIC_URL; no trailing slash
	AllowedHosts  []string      // PATCHBAY_ALLOWED_HOSTS
	CORSOrigins   []string      // CORS_ORIGIN, in lower case
	Proxies       int           // TRUST_PROXY
	MultiTenant   bool          // ENABLE_MULTI_TENANT
	TenantLimit   int           // INSTANCE_CACHE_MAX
	TenantTTL     time.Duration // INSTANCE_CACHE_TTL_MINUTES
	SecurityMode  string        // WEBHOOK_SECURITY_MODE

	// Problem is what is wrong with these variables. It stops only the HTTP
	// server, because HOST and PORT are often set for other programs.
	Problem error
}

func loadHTTP(all *environment) HTTP {
	env := &environment{get: all.get}
	h := HTTP{
		Address:       loadAddress(env),
		Token:         Secret{Value: env.text("AUTH_TOKEN", "")},
		FailureWindow: env.duration("AUTH_RATE_LIMIT_WINDOW", 900_000, time.Millisecond),
		FailureLimit:  env.number("AUTH_RATE_LIMIT_MAX", 20, 1),
		PublicURL:     loadPublicURL(env),
		AllowedHosts:  env.list("PATCHBAY_ALLOWED_HOSTS"),
		CORSOrigins:   loadOrigins(env),
		Proxies:       loadProxies(env),
		MultiTenant:   env.flag("ENABLE_MULTI_TENANT", false),
		TenantLimit:   env.number("INSTANCE_CACHE_MAX", 100, 1),
		TenantTTL:     time.Duration(min(env.number("INSTANCE_CACHE_TTL_MINUTES", 30, 1), 1_000_000)) * time.Minute,
		SecurityMode:  env.choice("WEBHOOK_SECURITY_MODE", "strict", "moderate", "permissive"),
	}
	if h.Token.Value == "" {
		h.Token.File = env.text("AUTH_TOKEN_FILE", "")
	}
	h.Problem = errors.Join(env.problems...)
	return h
}

func loadAddress(env *environment) string {
	port := env.text("PORT", "3000")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		env.fail("PORT", "must be a whole number from 0 to 65535; it is %q", port)
	}
	return net.JoinHostPort(strings.Trim(env.text("HOST", "127.0.0.1"), "[]"), port)
}

func loadPublicURL(env *environment) string {
	for _, name := range []string{"BASE_URL", "PUBLIC_URL"} {
		if text := env.url(name); text != "" {
			if strings.ContainsAny(text, "?#@{} ") {
				env.fail(name, "must be a plain address, such as https://mcp.example.com")
			}
			return strings.TrimRight(text, "/")
		}
	}
	return ""
}

func loadOrigins(env *environment) []string {
	origins := env.list("CORS_ORIGIN")
	for i, origin := range origins {
		origins[i] = strings.ToLower(strings.TrimSuffix(origin, "/"))
		if u, err := url.Parse(origins[i]); origin != "*" && (err != nil || u.Host == "" || u.Path != "" || strings.Contains(origin, "*")) {
			env.fail("CORS_ORIGIN", "must be * or a list of origins, such as https://app.example.com; it holds %q", origin)
		}
	}
	return origins
}

func loadProxies(env *environment) int {
	switch on, isFlag := parseFlag(env.text("TRUST_PROXY", "0")); {
	case on:
		return 1
	case isFlag:
		return 0
	}
	return env.number("TRUST_PROXY", 0, 0)
}

// AccessFile is the part of the file that says who may call.
type AccessFile struct {
	Tokens []NamedToken `yaml:"tokens"`
	OAuth  *OAuth       `yaml:"oauth"`
}

// Grant limits a caller, within the limits of the server. An absent list does not limit.
type Grant struct {
	Toolsets []string `yaml:"toolsets"`
	Tools    []string `yaml:"tools"`
	ReadOnly bool     `yaml:"readOnly"`
}

// NamedToken is a bearer token with a name for the audit log and limits of its own.
type NamedToken struct {
	Name   string `yaml:"name"`
	Secret `yaml:",inline"`
	Grant  `yaml:",inline"`
}

// Secret is a token, or says where one is kept.
type Secret struct {
	Value    string `yaml:"token"`
	File     string `yaml:"tokenFile"`
	Variable string `yaml:"tokenEnv"`
}

// OAuth makes the server accept the JWT access tokens of an OpenID Connect issuer.
type OAuth struct {
	Issuer     string   `yaml:"issuer"`
	Audience   string   `yaml:"audience"`   // by default the public URL of /mcp
	Scopes     []string `yaml:"scopes"`     // a token needs all of them
	WriteScope string   `yaml:"writeScope"` // if set, a token without it is read-only
	Grant      `yaml:",inline"`
}

// Read returns the token. Its errors never quote it.
func (s Secret) Read() (string, error) {
	token := s.Value
	switch {
	case s.File != "":
		text, err := textfile.Read(s.File)
		if err != nil {
			return "", err
		}
		token = string(text)
	case s.Variable != "":
		token = os.Getenv(s.Variable)
	}
	switch token = strings.TrimSpace(token); {
	case token == "":
		return "", errors.New("the token is empty")
	case strings.ContainsFunc(token, unicode.IsControl):
		return "", errors.New("the token must be one line")
	}
	return token, nil
}

func (f AccessFile) validate() error {
	var problems []error
	for i, token := range f.Tokens {
		err := token.validate()
		if slices.ContainsFunc(f.Tokens[:i], func(other NamedToken) bool { return other.Name == token.Name }) {
			err = fmt.Errorf("the name %q is used twice", token.Name)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("tokens[%d]: %w", i, err))
		}
	}
	if f.OAuth != nil {
		if err := f.OAuth.validate(); err != nil {
			problems = append(problems, fmt.Errorf("oauth: %w", err))
		}
	}
	return errors.Join(problems...)
}

func (t NamedToken) validate() error {
	sources := slices.DeleteFunc([]string{t.Value, t.File, t.Variable}, func(s string) bool { return s == "" })
	switch {
	case t.Name == "":
		return errors.New("name is missing")
	case len(sources) != 1:
		return errors.New("give exactly one of token, tokenFile and tokenEnv")
	}
	return t.Grant.validate()
}

func (g Grant) validate() error {
	if g.Toolsets != nil && len(g.Toolsets) == 0 || g.Tools != nil && len(g.Tools) == 0 {
		return errors.New("an empty list of toolsets or tools would allow nothing: leave it out to allow all")
	}
	return nil
}

func (o OAuth) validate() error {
	issuer, err := url.Parse(o.Issuer)
	if err != nil || issuer.Host == "" || issuer.Scheme != "https" && (issuer.Scheme != "http" || !isLoopback(issuer.Hostname())) {
		return errors.New("issuer must be an https:// URL, or http:// on loopback")
	}
	return o.Grant.validate()
}

func isLoopback(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return host == "localhost" || addr.IsLoopback()
}
