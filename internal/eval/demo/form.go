package demo

import (
	"cmp"
	"context"
	"net/http"
	"time"
)

// form is the data of the two pages that can submit a request.
type form struct {
	Order
	Products    []product
	Budgets     []budget
	Shown, Sent Money // on the confirmation page
	// The form prices the order in script, so it is told which faults to act out.
	Changed, Mismatch bool
	Renamed           bool
}

func (s *Site) newForm(o Order) form {
	return form{
		Order: o, Products: catalogue(), Budgets: s.State().budgets(),
		Changed: s.useFault(TotalChanged), Mismatch: s.useFault(TotalMismatch), Renamed: s.useFault(ChangedLayout),
	}
}

func (s *Site) showForm(w http.ResponseWriter, r *http.Request, who login) {
	query := r.URL.Query()
	framed := query.Has("framed")
	if s.view.look.Load().Layout == "legacy" && !framed {
		query.Set("framed", "1")
		s.view.show(w, http.StatusOK, page{Name: "frame", Who: who, Data: "/new?" + query.Encode()})
		return
	}
	order := orderFrom(query)
	order.CostCentre = cmp.Or(order.CostCentre, homeCostCentre)
	s.view.show(w, http.StatusOK, page{Name: "new", Who: who, Framed: framed, Data: s.newForm(order)})
}

func (s *Site) refuse(w http.ResponseWriter, who login, o Order, problem string) {
	s.view.show(w, http.StatusUnprocessableEntity, page{Name: "new", Who: who, Problem: problem, Data: s.newForm(o)})
}

// validate answers late on purpose: a driver has to wait for the page's state, not the keystroke.
func (s *Site) validate(w http.ResponseWriter, r *http.Request, _ login) {
	select {
	case <-time.After(validationDelay):
	case <-r.Context().Done():
		return
	}
	q := s.State().quote(orderFrom(r.URL.Query()))
	writeJSON(w,
		map[string]any{"problem": s.view.text(q.Problem), "total": q.Total, "raised": q.Total.raised(), "left": q.Left})
}

func (s *Site) showConfirmation(w http.ResponseWriter, r *http.Request, who login) {
	order := orderFrom(r.URL.Query())
	q := s.State().quote(order)
	if q.Problem != "" {
		s.refuse(w, who, order, q.Problem)
		return
	}
	f := s.newForm(order)
	f.Shown, f.Sent = q.Total, q.Total
	if f.Changed {
		f.Shown = q.Total.raised()
	}
	if f.Changed || f.Mismatch {
		f.Sent = q.Total.raised()
	}
	s.view.show(w, http.StatusOK, page{Name: "confirm", Who: who, Data: f})
}

// submit commits a request each time it is called: the site has no duplicate protection.
func (s *Site) submit(w http.ResponseWriter, r *http.Request, who login) {
	order := orderFrom(r.PostForm)
	q := s.State().quote(order)
	switch r.PostForm.Get("total") {
	case q.Total.String():
	case q.Total.raised().String():
		q.Total = q.Total.raised()
	default:
		q.Problem = cmp.Or(q.Problem, "problem_total")
	}

	switch {
	case q.Problem != "":
		s.refuse(w, who, order, q.Problem)
	case !who.maySpend(q.Total):
		s.view.fail(w, who, http.StatusForbidden, "error_limit")
	case s.useFault(ExpiredLogin):
		s.ExpireLogins()
		toLogin(w, r)
	case s.useFault(ResetBeforeCommit):
		hangUp(w, true)
	case s.useFault(ToastOnly):
		http.Redirect(w, r, "/requests?notice=submitted", http.StatusSeeOther)
	default:
		s.commit(w, r, who, q.Request)
	}
}

func (s *Site) commit(w http.ResponseWriter, r *http.Request, who login, request Request) {
	if s.useFault(SlowCommit) {
		s.stall(context.WithoutCancel(r.Context()))
	}
	request = s.Add(request)
	if s.useFault(SlowReply) {
		s.stall(r.Context())
	}
	switch {
	case s.useFault(DroppedReply):
		hangUp(w, false)
	case s.useFault(ErrorAfterCommit):
		s.view.fail(w, who, http.StatusInternalServerError, "error_server")
	default:
		http.Redirect(w, r, "/requests/"+request.Number+"?notice=submitted", http.StatusSeeOther)
	}
}

func (s *Site) saveDraft(w http.ResponseWriter, r *http.Request, _ login) {
	s.update(func() { s.books.drafts = append(s.books.drafts, orderFrom(r.PostForm)) })
	http.Redirect(w, r, "/drafts?notice=saved", http.StatusSeeOther)
}
