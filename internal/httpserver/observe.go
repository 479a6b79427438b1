package httpserver

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"patchbay/internal/tool"
)

// writeTimeout drops a client that has stopped reading.
const writeTimeout = 30 * time.Second

// observe counts a call, and records it in the audit log unless it only reads.
func (s *Server) observe(t *tenant, event tool.Event) {
	outcome := cmp.Or(string(event.Code), "success")
	label := event.Tool
	if s.operator.Policy.Builtin().Find(label) == nil && !strings.HasPrefix(label, relayPrefix) {
		label = "workflow" // these names belong to tenants, and have no bound
	}
	s.metrics.calls.WithLabelValues(label, outcome).Inc()
	s.metrics.durations.WithLabelValues(label).Observe(event.Duration.Seconds())
	if event.Effect != tool.Reads {
		s.audit.Info("audit", "caller", event.Caller, "tenant", s.tenantLabel(t), "tool", event.Tool, "operation", event.Operation,
			"target", event.Target, "outcome", outcome, "ms", event.Duration.Milliseconds())
	}
}

// tenantLabel tells instances apart without writing a caller's URL to the log.
func (s *Server) tenantLabel(t *tenant) string {
	if t == s.tenants.operator {
		return "default"
	}
	digest := sha256.Sum256([]byte(t.API.BaseURL()))
	return hex.EncodeToString(digest[:6])
}

type metrics struct {
	registry     *prometheus.Registry
	requests     *prometheus.CounterVec
	inFlight     prometheus.Gauge
	authFailures prometheus.Counter
	calls        *prometheus.CounterVec
	durations    *prometheus.HistogramVec
}

func newMetrics(tenants func() int) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("patchbay_", registry))
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "tenants", Help: "Tenants that are in use or cached."},
		func() float64 { return float64(tenants()) })
	return &metrics{
		registry: registry,
		requests: add.NewCounterVec(prometheus.CounterOpts{Name: "http_requests_total", Help: "HTTP requests by status."},
			[]string{"status"}),
		inFlight:     add.NewGauge(prometheus.GaugeOpts{Name: "http_requests_in_flight", Help: "Open HTTP requests, streams included."}),
		authFailures: add.NewCounter(prometheus.CounterOpts{Name: "auth_failures_total", Help: "Requests that failed to authenticate."}),
		calls: add.NewCounterVec(prometheus.CounterOpts{Name: "tool_calls_total", Help: "Tool calls by outcome: success, or the error's code."},
			[]string{"tool", "outcome"}),
		durations: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tool_call_duration_seconds", Help: "How long tool calls take.", Buckets: prometheus.ExponentialBuckets(0.001, 3, 11),
		}, []string{"tool"}),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) count(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.inFlight.Inc()
		defer m.inFlight.Dec()
		watched := &watchedWriter{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(watched, r)
		watched.extendDeadline() // for what the server writes after the handler
		m.requests.WithLabelValues(strconv.Itoa(watched.status)).Inc()
	})
}

// watchedWriter notes the status, and gives each write its own deadline: a stream as a whole has none.
type watchedWriter struct {
	http.ResponseWriter
	status int
}

func (w *watchedWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	w.extendDeadline()
	return w.ResponseWriter.Write(data)
}

func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *watchedWriter) extendDeadline() {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout)) // a closed connection fails the write
}
