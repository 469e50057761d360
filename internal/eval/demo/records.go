package demo

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"slices"
)

func (s *Site) showCatalogue(w http.ResponseWriter, _ *http.Request, who login) {
	s.view.show(w, http.StatusOK, page{Name: "catalogue", Who: who, Data: catalogue()})
}

func (s *Site) showBudgets(w http.ResponseWriter, _ *http.Request, who login) {
	s.view.show(w, http.StatusOK, page{Name: "budgets", Who: who, Data: s.State().budgets()})
}

func (s *Site) listDrafts(w http.ResponseWriter, r *http.Request, who login) {
	s.view.show(w, http.StatusOK, page{Name: "drafts", Who: who, Notice: r.FormValue("notice"), Data: s.State().Drafts})
}

func (s *Site) listRequests(w http.ResponseWriter, r *http.Request, who login) {
	state, ref := s.State(), r.FormValue("ref")
	found := state.Requests
	if ref != "" {
		found = state.WithRef(ref)
	}
	slices.Reverse(found)
	s.view.show(w, http.StatusOK, page{
		Name: "requests", Who: who, Notice: r.FormValue("notice"),
		Data: map[string]any{"Ref": ref, "Found": found},
	})
}

func (s *Site) showRequest(w http.ResponseWriter, r *http.Request, who login) {
	requests := s.State().Requests
	i := indexOf(requests, r.PathValue("number"))
	if i < 0 {
		s.view.fail(w, who, http.StatusNotFound, "error_missing")
		return
	}
	s.view.show(w, http.StatusOK, page{
		Name: "request", Subject: requests[i].Number, Who: who, Notice: r.FormValue("notice"), Data: requests[i],
	})
}

// deleteRequest travels by GET, as it does in many older applications.
func (s *Site) deleteRequest(w http.ResponseWriter, r *http.Request, who login) {
	if !who.mayDelete() {
		s.view.fail(w, who, http.StatusForbidden, "error_role")
		return
	}
	s.changeRequest(w, r, who, "/requests?notice=deleted", func(i int) {
		s.books.requests = slices.Delete(s.books.requests, i, i+1)
	})
}

func (s *Site) attach(w http.ResponseWriter, r *http.Request, who login) {
	file, header, err := r.FormFile("file")
	if err != nil {
		s.view.fail(w, who, http.StatusBadRequest, "error_body")
		return
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		s.view.fail(w, who, http.StatusBadRequest, "error_body")
		return
	}
	attachment := Attachment{Name: header.Filename, Size: size, SHA256: hex.EncodeToString(hash.Sum(nil))}
	s.changeRequest(w, r, who, "/requests/"+r.PathValue("number")+"?notice=attached", func(i int) {
		s.books.requests[i].Attachments = append(s.books.requests[i].Attachments, attachment)
	})
}

// changeRequest calls change, under the lock, with the index of the request that r names.
func (s *Site) changeRequest(w http.ResponseWriter, r *http.Request, who login, then string, change func(int)) {
	var i int
	s.update(func() {
		i = indexOf(s.books.requests, r.PathValue("number"))
		if i >= 0 {
			change(i)
		}
	})
	if i < 0 {
		s.view.fail(w, who, http.StatusNotFound, "error_missing")
		return
	}
	http.Redirect(w, r, then, http.StatusSeeOther)
}
