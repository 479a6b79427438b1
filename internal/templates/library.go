package templates

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"patchbay/internal/fault"
	"patchbay/internal/jsontree"
)

const (
	officialHost = "api.n8n.io"

	// maxDocumentBytes is twice what n8n accepts as a workflow.
	maxDocumentBytes = 32 << 20
	requestTimeout   = 10 * time.Second
	silencePause     = time.Minute

	searchTTL   = time.Hour
	templateTTL = 24 * time.Hour
)

// library is a client of the API that n8n's editor uses for templates.
type library struct {
	host  string
	http  *http.Client
	cache diskCache
	// silentSince is when the library last timed out. Without a network, only
	// one call in silencePause waits for it.
	silentSince atomic.Pointer[time.Time]
}

func newLibrary(host, cacheDir string) *library {
	return &library{
		host:  strings.TrimRight(host, "/"),
		http:  &http.Client{Timeout: requestTimeout},
		cache: diskCache{dir: cacheDir},
	}
}

func (l *library) get(ctx context.Context, id int) (*Template, []string, error) {
	address := l.templateAddress(id)
	template, warnings, err := cached(l.cache, address, templateTTL, func() (*Template, error) {
		doc, err := l.fetch(ctx, address)
		if fault.Status(err) == http.StatusNotFound {
			return nil, notFound(id)
		}
		if err != nil {
			return nil, err
		}
		template := readTemplate(doc)
		if template == nil {
			return nil, fault.New(fault.NotFound, "the library has no workflow for template %d", id).
				WithHint("It may be a paid template. Take an id from search_templates.")
		}
		template.ID, template.URL = id, l.link(id)
		return template, nil
	})
	return template, warnings, err
}

// search serves any offset from the one or two numbered pages that cover it.
func (l *library) search(ctx context.Context, q Query) (Page, error) {
	number, skip := q.Offset/q.Limit+1, q.Offset%q.Limit
	page, err := l.page(ctx, q, number)
	if err == nil && skip > 0 && number*q.Limit < page.Total {
		var next Page
		next, err = l.page(ctx, q, number+1)
		page.Items = append(page.Items, next.Items...)
	}
	if err == nil {
		err = l.checkNodeFilter(ctx, q, page)
	}
	page.Items = window(page.Items, skip, q.Limit)
	return page, err
}

// checkNodeFilter refuses a page for which the node filter was ignored: n8n's
// library has that filter, but a custom one need not. A hit may list only some
// of its nodes, so the proof is that the total is the same without the filter.
func (l *library) checkNodeFilter(ctx context.Context, q Query, page Page) error {
	if !slices.ContainsFunc(page.Items, func(hit Summary) bool { return !q.matchesNodes(hit) }) {
		return nil
	}
	unfiltered, err := l.page(ctx, Query{Text: q.Text, Category: q.Category, Limit: 1}, 1)
	if err != nil || unfiltered.Total != page.Total {
		return err
	}
	return fault.New(fault.NotSupported, "this template library cannot filter by node").
		WithHint("Search by keyword or by category.")
}

func (l *library) page(ctx context.Context, q Query, number int) (Page, error) {
	address := l.host + "/templates/search?" + searchParams(q, number).Encode()
	page, warnings, err := cached(l.cache, address, searchTTL, func() (Page, error) {
		doc, err := l.fetch(ctx, address)
		if err != nil {
			return Page{}, err
		}
		if !doc.Get("workflows").Is(jsontree.Array) {
			return Page{}, unavailable("its answer is not a list of templates")
		}
		page := Page{Total: doc.Get("totalWorkflows").Int()}
		for _, entry := range doc.Get("workflows").Items() {
			hit := readSummary(entry)
			hit.URL = l.link(hit.ID)
			page.Items = append(page.Items, hit)
		}
		return page, nil
	})
	page.Warnings = warnings
	return page, err
}

func searchParams(q Query, number int) url.Values {
	params := url.Values{
		"page":  {strconv.Itoa(number)},
		"rows":  {strconv.Itoa(q.Limit)},
		"price": {"0"}, // a paid template comes without its workflow
	}
	if q.Text != "" {
		params.Set("search", q.Text)
	}
	if q.Category != "" {
		params.Set("category", q.Category)
	}
	if len(q.Nodes) > 0 {
		params.Set("nodes", strings.Join(q.Nodes, ","))
		params.Set("combineWith", "and")
		if q.AnyNode {
			params.Set("combineWith", "or")
		}
	}
	return params
}

func (l *library) templateAddress(id int) string {
	return fmt.Sprintf("%s/templates/workflows/%d", l.host, id)
}

// link is where a person finds the template. Only n8n's library has web pages.
func (l *library) link(id int) string {
	address, err := url.Parse(l.templateAddress(id))
	if err != nil {
		return ""
	}
	if address.Host == officialHost {
		return fmt.Sprintf("https://n8n.io/workflows/%d", id)
	}
	address.User = nil
	return address.String()
}

func (l *library) fetch(ctx context.Context, address string) (*jsontree.Value, error) {
	if since := l.silentSince.Load(); since != nil && time.Since(*since) < silencePause {
		return nil, unavailable("it did not answer a moment ago")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, unavailable("N8N_TEMPLATES_HOST is not a URL")
	}
	req.Header.Set("Accept", "application/json")
	resp, err := l.http.Do(req)
	if os.IsTimeout(err) && ctx.Err() == nil {
		l.silentSince.Store(new(time.Now()))
	}
	if err != nil {
		return nil, unavailable("%v", errors.Unwrap(err)) // the *url.Error around it repeats the query
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, unavailable("it answered HTTP %d", resp.StatusCode).WithStatus(resp.StatusCode)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxDocumentBytes))
	if err != nil {
		return nil, unavailable("its answer could not be read: %v", err)
	}
	doc, err := jsontree.Parse(body)
	if err != nil {
		return nil, unavailable("its answer is not JSON")
	}
	return doc, nil
}

func unavailable(format string, args ...any) *fault.Error {
	return fault.New(CodeUnavailable, "the template library is not available: "+format, args...).
		WithHint("Check the network and N8N_TEMPLATES_HOST, or set PATCHBAY_TEMPLATES_DIR to work from a local folder.")
}
