package outcomes

import (
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/seawall-go/seawall/internal/incident"
)

// Rates are the calls a second at which incidents are played.
var Rates = []float64{2, 20, 400}

// A Run is one incident, played against one contender.
type Run struct {
	Incident  incident.Incident
	Contender Contender
	incident.Result
}

// Runs are in the order of incident, rate, seed and contender.
type Runs []*Run

// Play plays every combination that applies. It uses every core, as virtual
// time is not disturbed by that.
func Play(incidents []incident.Incident, setups []incident.Setup, contenders []Contender) (Runs, error) {
	var runs Runs
	var playing errgroup.Group
	playing.SetLimit(runtime.GOMAXPROCS(0))
	for _, i := range incidents {
		for _, setup := range setups {
			if !i.AppliesAt(setup.Rate) {
				continue
			}
			for _, c := range contenders {
				run := &Run{Incident: i, Contender: c}
				runs = append(runs, run)
				playing.Go(func() (err error) {
					run.Result, err = incident.Play(i, setup, c.New)
					return err
				})
			}
		}
	}
	return runs, playing.Wait()
}

// Setups returns one for each rate and seed.
func Setups(rates []float64, seeds []uint64) []incident.Setup {
	var setups []incident.Setup
	for _, rate := range rates {
		for _, seed := range seeds {
			setups = append(setups, incident.Setup{Rate: rate, Seed: seed})
		}
	}
	return setups
}

// Where returns the runs that match.
func (runs Runs) Where(matches func(*Run) bool) Runs {
	var found Runs
	for _, run := range runs {
		if matches(run) {
			found = append(found, run)
		}
	}
	return found
}

// Of returns a contender's runs.
func (runs Runs) Of(c Contender) Runs {
	return runs.Where(func(r *Run) bool { return r.Contender.Key == c.Key })
}

// Total returns the sum over incidents of the mean cost of each. An incident
// counts once, however many rates and seeds it was played at.
func (runs Runs) Total() incident.Costs {
	plays := map[string]float64{}
	for _, run := range runs {
		plays[run.Incident.Name]++
	}
	var total incident.Costs
	for _, run := range runs {
		total = total.Plus(run.Times(1 / plays[run.Incident.Name]))
	}
	return total
}

// RanTwice returns how many writes did, in all.
func (runs Runs) RanTwice() (n int) {
	for _, run := range runs {
		n += run.RanTwice
	}
	return n
}

// BestPeer returns the least total of each cost among the peers, or false if
// none was played.
func (runs Runs) BestPeer() (best incident.Costs, ok bool) {
	for _, c := range Contenders() {
		if own := runs.Of(c); c.Peer && len(own) > 0 {
			total := own.Total()
			if !ok {
				best, ok = total, true
			}
			best = incident.Costs{Lost: min(best.Lost, total.Lost), Waited: min(best.Waited, total.Waited), Wasted: min(best.Wasted, total.Wasted)}
		}
	}
	return best, ok
}
