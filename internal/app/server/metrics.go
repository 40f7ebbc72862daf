package server

import (
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/bus/driver"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/problem"
)

type metrics struct {
	registry            *prometheus.Registry
	requests, decisions *prometheus.CounterVec
	seconds             prometheus.Histogram
	expected, novelty   prometheus.Gauge
	auto, limits        *prometheus.GaugeVec
	excess              map[string]prometheus.Gauge // by the name of a state with a limit, or of a constraint

	fault, faultStep *prometheus.GaugeVec
	faultsBegun      *prometheus.CounterVec
	faults           []wary.Fault // in force
}

func newMetrics(p *problem.Problem, now func() *health) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	counter := func(name, help string) prometheus.CounterOpts { return prometheus.CounterOpts{Name: name, Help: help} }
	gauge := func(name, help string) prometheus.GaugeOpts { return prometheus.GaugeOpts{Name: name, Help: help} }

	m := &metrics{
		registry:  registry,
		requests:  add.NewCounterVec(counter("wary_requests_total", "HTTP requests, by status."), []string{"code"}),
		decisions: add.NewCounterVec(counter("wary_decisions_total", "Actions given, by source; a retry does not count."), []string{"source"}),
		seconds: add.NewHistogram(prometheus.HistogramOpts{
			Name: "wary_step_seconds", Help: "Time to record an observation and decide.", Buckets: prometheus.ExponentialBuckets(125e-6, 2, 17),
		}),
		expected: add.NewGauge(gauge("wary_expected_return", "The last plan's expected return; NaN without a plan.")),
		novelty:  add.NewGauge(gauge("wary_novelty", "The last plan's novelty; NaN without a plan.")),
		excess:   map[string]prometheus.Gauge{},

		fault:       add.NewGaugeVec(gauge("wary_fault", "1 while a fault is in force, and 0 once it has cleared."), []string{"variable", "kind"}),
		faultStep:   add.NewGaugeVec(gauge("wary_fault_step", "The step at which a fault last began."), []string{"variable", "kind"}),
		faultsBegun: add.NewCounterVec(counter("wary_faults_total", "Faults that have begun."), []string{"variable", "kind"}),
	}
	m.showPlan(&answer{})
	for _, source := range []wary.Source{wary.Base, wary.Planner, wary.Fallback} {
		m.decisions.WithLabelValues(string(source)) // a rate needs the zero
	}
	m.auto = add.NewGaugeVec(gauge("wary_auto", "1 while an action's mode is auto, and 0 while it is advise."), []string{"action"})
	m.limits = add.NewGaugeVec(gauge("wary_limit_excess", "How far a state or a constraint is past its limit, in its own units."), []string{"state"})
	m.watchLimits(p)
	add.NewCounterFunc(counter("wary_transitions_total", "Transitions recorded, before a resume too."), func() float64 { return float64(now().Steps) })
	add.NewCounterFunc(counter("wary_fits_total", "Models fitted and put to use."), func() float64 { return float64(now().Fits) })
	add.NewCounterFunc(counter("wary_fits_rejected_total", "Fits that diverged or were worse."), func() float64 { return float64(now().Rejected) })
	if p.Bus.URL != "" {
		add.NewGaugeFunc(gauge("wary_bus_up", "1 if the last period on the bus went well."), func() float64 { return driver.Number(now().Bus.Status == rundir.BusOK) })
		add.NewCounterFunc(counter("wary_bus_missed_total", "Periods with no step, counted at the next step."), func() float64 { return float64(now().Bus.Missed) })
	}
	return m
}

func (m *metrics) watchLimits(p *problem.Problem) {
	for _, s := range p.States {
		if s.Limit != nil {
			m.excess[s.Name] = m.limits.WithLabelValues(s.Name)
		}
	}
	for _, c := range p.Constraints {
		m.excess[c.Name] = m.limits.WithLabelValues(c.Name)
	}
}

func (m *metrics) showModes(modes Modes) {
	for name, mode := range modes.Actions {
		auto := 0.0
		if mode == wary.Auto {
			auto = 1
		}
		m.auto.WithLabelValues(name).Set(auto)
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) count(next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.requests, next)
}

func (m *metrics) observe(a *answer, took time.Duration) {
	m.decisions.WithLabelValues(string(a.Source)).Inc()
	m.seconds.Observe(took.Seconds())
	m.showPlan(a)
	for state, gauge := range m.excess {
		gauge.Set(a.Excess[state])
	}
}

func (m *metrics) showFaults(now []wary.Fault) {
	for _, f := range m.faults {
		if !slices.Contains(now, f) {
			m.fault.WithLabelValues(f.Variable, string(f.Kind)).Set(0)
		}
	}
	for _, f := range now {
		if !slices.Contains(m.faults, f) {
			m.fault.WithLabelValues(f.Variable, string(f.Kind)).Set(1)
			m.faultStep.WithLabelValues(f.Variable, string(f.Kind)).Set(float64(f.Step))
			m.faultsBegun.WithLabelValues(f.Variable, string(f.Kind)).Inc()
		}
	}
	m.faults = now
}

func (m *metrics) showPlan(a *answer) {
	expected, novelty := math.NaN(), math.NaN()
	if a.Novelty != nil {
		expected, novelty = *a.ExpectedReturn, *a.Novelty
	}
	m.expected.Set(expected)
	m.novelty.Set(novelty)
}
