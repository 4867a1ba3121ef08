package fleet

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/saltproof/saltproof/ci"
)

// No label names a minion or an SLS: /metrics needs no token, and a fleet has thousands of both.
type metrics struct {
	minions         *prometheus.GaugeVec
	causes, current prometheus.Gauge
	results, gaps   prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer) metrics {
	with := promauto.With(registerer)
	return metrics{
		minions: with.NewGaugeVec(prometheus.GaugeOpts{Name: "saltproof_fleet_minions", Help: "Minions by status: passed, failed or stale."}, []string{"status"}),
		causes:  with.NewGauge(prometheus.GaugeOpts{Name: "saltproof_fleet_causes", Help: "Different failures in the fleet."}),
		current: with.NewGauge(prometheus.GaugeOpts{Name: "saltproof_fleet_current", Help: "1 if the fleet was up to date with Salt when that was last checked."}),
		results: with.NewCounter(prometheus.CounterOpts{Name: "saltproof_fleet_results_total", Help: "Watched results that this process was the first to store."}),
		gaps:    with.NewCounter(prometheus.CounterOpts{Name: "saltproof_fleet_gaps_total", Help: "Gaps in Salt's events that the job cache could not fill."}),
	}
}

func (m metrics) show(counts map[ci.Status]int, causes int, current bool) {
	for _, status := range []ci.Status{ci.Passed, ci.Failed, ci.Stale} {
		m.minions.WithLabelValues(string(status)).Set(float64(counts[status]))
	}
	m.causes.Set(float64(causes))
	if current {
		m.current.Set(1)
	} else {
		m.current.Set(0)
	}
}
