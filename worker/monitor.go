package worker

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	prom "github.com/prometheus/client_golang/prometheus"
	"github.com/uber-go/tally/v4"
	"github.com/uber-go/tally/v4/prometheus"
	"go.temporal.io/sdk/client"
	sdktally "go.temporal.io/sdk/contrib/tally"
)

// monitor serves a worker's health and metrics.
type monitor struct {
	address string
	close   func()
	// cluster is set while the worker takes work.
	cluster atomic.Pointer[client.Client]
}

// startMonitor has the client that is made from options report to it. Without an address it does nothing.
func startMonitor(address string, options *client.Options) (*monitor, error) {
	m := &monitor{close: func() {}}
	if address == "" {
		return m, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	registry := prom.NewRegistry()
	reporter := prometheus.NewReporter(prometheus.Options{
		Registerer: registry, Gatherer: registry, DefaultTimerType: prometheus.HistogramTimerType,
		OnRegisterError: func(error) {}, // the SDK gives a few metrics different labels at different places; the default would panic
	})
	scope, closer := tally.NewRootScope(tally.ScopeOptions{CachedReporter: reporter, Separator: prometheus.DefaultSeparator, SanitizeOptions: &sdktally.PrometheusSanitizeOptions}, time.Second)
	options.MetricsHandler = sdktally.NewMetricsHandler(sdktally.NewPrometheusNamingScope(scope))

	routes := http.NewServeMux()
	routes.Handle("GET /metrics", reporter.HTTPHandler())
	routes.HandleFunc("GET /healthz", m.health)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 5 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends with close
	m.address, m.close = listener.Addr().String(), func() { _, _ = server.Close(), closer.Close() }
	return m, nil
}

// watch takes nil for a worker that takes no work.
func (m *monitor) watch(cluster client.Client) { m.cluster.Store(&cluster) }

func (m *monitor) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if cluster := m.cluster.Load(); cluster == nil || *cluster == nil {
		http.Error(w, "starting or draining", http.StatusServiceUnavailable)
	} else if _, err := (*cluster).CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		http.Error(w, "the cluster does not answer", http.StatusServiceUnavailable)
	} else {
		_, _ = fmt.Fprintln(w, "ok")
	}
}
