package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/pipeline"
)

const (
	maxFormBytes = 64 << 10
	// fleetPatience is less than the page's, so that the page hears why.
	fleetPatience = 5 * time.Second
)

var actions = map[breaker.Order]func(*breaker.Breaker){
	breaker.OrderForceOpen:   (*breaker.Breaker).ForceOpen,
	breaker.OrderForceClosed: (*breaker.Breaker).ForceClosed,
	breaker.OrderReset:       (*breaker.Breaker).Reset,
}

// A refusal is why an override was not made.
type refusal struct {
	status int
	why    string
}

func (h *handler) serveOverride(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	operator, refused := h.admit(r)
	if refused == nil {
		refused = h.override(r, operator)
	}
	log := h.log().With("operator", operator, "remote", r.RemoteAddr)
	for _, field := range []string{"pipeline", "key", "action", "scope"} {
		if r.PostForm.Has(field) {
			log = log.With(field, r.PostForm.Get(field))
		}
	}
	if refused != nil {
		log.WarnContext(r.Context(), "seawall: override failed", "reason", refused.why)
		http.Error(w, refused.why, refused.status)
		return
	}
	log.WarnContext(r.Context(), "seawall: override")
	w.WriteHeader(http.StatusNoContent)
}

func (h *handler) admit(r *http.Request) (operator string, refused *refusal) {
	if err := new(http.CrossOriginProtection).Check(r); err != nil {
		return "", &refusal{http.StatusForbidden, err.Error()}
	}
	if err := r.ParseForm(); err != nil {
		return "", &refusal{http.StatusBadRequest, "cannot read the form: " + err.Error()}
	}
	operator, ok := h.authorise(r)
	switch {
	case ok:
		return operator, nil
	case operator == "":
		return "", &refusal{http.StatusForbidden, "you are not authorised to make this override, and may need to sign in again"}
	}
	return operator, &refusal{http.StatusForbidden, fmt.Sprintf("you are signed in as %q, who is not authorised to make this override", operator)}
}

func (h *handler) override(r *http.Request, operator string) *refusal {
	form := r.PostForm
	order, scope := breaker.Order(form.Get("action")), cmp.Or(form.Get("scope"), "replica")
	switch {
	case actions[order] == nil:
		return &refusal{http.StatusBadRequest, fmt.Sprintf("action is %q: want force_open, force_closed or reset", order)}
	case scope != "replica" && scope != "fleet":
		return &refusal{http.StatusBadRequest, fmt.Sprintf("scope is %q: want replica or fleet", scope)}
	}
	b, refused := h.findBreaker(form)
	if refused != nil {
		return refused
	}
	if scope == "replica" {
		actions[order](b)
	} else if refused := h.orderFleet(breaker.WithOperator(r.Context(), operator), b, order); refused != nil {
		return refused
	}
	h.overrides.sign(b, operator)
	return nil
}

func (h *handler) orderFleet(ctx context.Context, b *breaker.Breaker, order breaker.Order) *refusal {
	ctx, cancel := context.WithTimeout(ctx, fleetPatience)
	defer cancel()
	switch err := b.OrderPeers(ctx, order); {
	case err == nil:
		return nil
	case errors.Is(err, breaker.ErrNoPeers):
		return &refusal{http.StatusConflict, "this circuit is not shared with a fleet"}
	case errors.Is(err, breaker.ErrOrderNotSent):
		if peers := b.Snapshot().Peers; peers != nil {
			err = cmp.Or(peers.LinkError, err)
		}
		return &refusal{http.StatusBadGateway, "the order was not sent, and nothing has changed: the link to the fleet is down" + h.because(err)}
	default:
		return &refusal{http.StatusBadGateway, "the fleet did not confirm the order" + h.because(err) + ", so it may or may not be in force"}
	}
}

func (h *handler) because(err error) string {
	if h.errorText {
		return aside(err.Error())
	}
	return aside(reasonInWords(err))
}

// findBreaker makes no pipeline for a key that a group does not have.
func (h *handler) findBreaker(form url.Values) (*breaker.Breaker, *refusal) {
	name, key := form.Get("pipeline"), form.Get("key")
	candidates, what := h.roster.registry.Pipelines(), fmt.Sprintf("pipeline %q", name)
	if form.Has("key") {
		candidates, what = nil, fmt.Sprintf("key %q of group %q", key, name)
		for _, g := range h.roster.registry.Groups() {
			if p, ok := g.Lookup(key); ok {
				candidates = append(candidates, p)
			}
		}
	}
	at := slices.IndexFunc(candidates, func(p *pipeline.Pipeline) bool { return p.Name() == name })
	if at < 0 {
		return nil, &refusal{http.StatusNotFound, "there is no " + what}
	}
	b, ok := pipeline.Find[*breaker.Breaker](candidates[at])
	if !ok {
		return nil, &refusal{http.StatusConflict, what + " has no breaker"}
	}
	return b, nil
}
