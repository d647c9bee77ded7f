package server

import (
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"tarn/engine/report"
	"tarn/notebook/api"
)

var latencyBounds = []float64{0.005, 0.025, 0.1, 0.5, 2.5, 10}

// metrics are counters by name and labels. Labels come from the route table and the states, so they are few.
type metrics struct {
	mutex    sync.Mutex
	requests map[string]int
	runs     map[string]int
	// within counts the requests that took at most each of latencyBounds.
	within  []int
	count   int
	seconds float64
}

func newMetrics() *metrics {
	return &metrics{requests: map[string]int{}, runs: map[string]int{}, within: make([]int, len(latencyBounds))}
}

func (m *metrics) request(method, route string, status int, took time.Duration) {
	if route == "" {
		method, route = "other", "other"
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.requests[fmt.Sprintf(`method=%q,route=%q,status="%d"`, method, route, status)]++
	if strings.HasSuffix(route, "/socket") {
		return
	}
	m.count++
	m.seconds += took.Seconds()
	for i, bound := range latencyBounds {
		if took.Seconds() <= bound {
			m.within[i]++
		}
	}
}

func (m *metrics) run(state report.State) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.runs[fmt.Sprintf("state=%q", state)]++
}

func describe(out []byte, name, kind, help string) []byte {
	return fmt.Appendf(out, "# HELP %[1]s %[3]s\n# TYPE %[1]s %[2]s\n", name, kind, help)
}

func counter(out []byte, name, help string, counts map[string]int) []byte {
	out = describe(out, name, "counter", help)
	for _, labels := range slices.Sorted(maps.Keys(counts)) {
		out = fmt.Appendf(out, "%s{%s} %d\n", name, labels, counts[labels])
	}
	return out
}

func gauge(out []byte, name, help string, level int) []byte {
	return fmt.Appendf(describe(out, name, "gauge", help), "%s %d\n", name, level)
}

func (m *metrics) text() []byte {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	out := counter(nil, "tarn_http_requests_total", "Requests answered.", m.requests)
	out = counter(out, "tarn_runs_total", "Runs that ended.", m.runs)
	const latency = "tarn_http_request_duration_seconds"
	out = describe(out, latency, "histogram", "Time to answer a request.")
	for i, bound := range latencyBounds {
		out = fmt.Appendf(out, "%s_bucket{le=\"%g\"} %d\n", latency, bound, m.within[i])
	}
	return fmt.Appendf(out, "%[1]s_bucket{le=\"+Inf\"} %[2]d\n%[1]s_sum %[3]g\n%[1]s_count %[2]d\n", latency, m.count, m.seconds)
}

func (s *Server) getMetrics(r *request, _ api.None) error {
	going, err := s.schedules.Unfinished()
	if err != nil {
		return err
	}
	kernels, waiting := s.compute.Pool.Counts()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	out := gauge(s.metrics.text(), "tarn_sockets", "Open notebook sockets.", s.rooms.Sockets())
	out = gauge(out, "tarn_kernels", "Kernel processes.", kernels)
	out = gauge(out, "tarn_kernel_queue", "Calls that wait for a kernel.", waiting)
	out = gauge(out, "tarn_runs_going", "Runs that are queued or running.", len(going))
	out = gauge(out, "go_goroutines", "Goroutines in the server.", runtime.NumGoroutine())
	out = gauge(out, "go_memstats_heap_alloc_bytes", "The server's heap in use.", int(memory.HeapAlloc))
	r.Data(http.StatusOK, "text/plain; version=0.0.4; charset=utf-8", out)
	return nil
}
