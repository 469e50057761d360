package promises

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

// look keeps a picture of the console, where BELAY_SHOTS names a folder for them.
func look(t *testing.T, person *harness.Person, name string) {
	if folder := os.Getenv("BELAY_SHOTS"); folder != "" {
		if err := os.WriteFile(filepath.Join(folder, name+".png"), person.Screenshot(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestApproverReadsTheBusinessInTheTerminalAndTheConsole(t *testing.T) {
	o := newOrdering(t)
	hold := func(ref string) { o.In(ref).Want(op.StatusWaiting, "run", o.task, "--input", "ref="+ref) }
	hold("A-1")
	listed := o.Operator().OK("approvals").
		Has("Supplier: Acme", "Bolt     3         0.1", "Total: 40.28", "also covers the step release").
		Lacks("differs")
	if strings.Contains(listed.String(), "variables.order") {
		t.Error("the raw fields are in the text, and not only in --json")
	}

	person := harness.NewPerson(o.Belay).Go("/approvals").Sees("Supplier", "Acme", "Nut", "40.28", "release:")
	look(t, person, "card")
	person.Use(true, true)
	look(t, person.Go("/approvals").Sees("40.28"), "card-phone")
	person.Use(false, false)
	person.Until(`[...document.querySelectorAll("summary")].some((el) =>
		el.innerText.includes("real fields") && !el.parentElement.open && (el.click(), true))`, nil)
	person.Sees("variables.order.supplierId")

	hold("A-2")
	hold("A-3")
	look(t, person.Go("/approvals").Sees("A-3", "Bolt", "release:"), "table")
}

func TestWithNoShowAnEditAndADeletionSayWhatTheyAreAbout(t *testing.T) {
	h := newHall(t, "")
	h.b.Policy("version: 1\nremote: [" + h.URL + "]\n")
	h.Page("/", `<label>Guest <input value=Ada></label> <label>Nights <input value=2></label>
		<button onclick="fetch('/rooms/7', {method: 'PUT', body: 'x'})">Save</button>
		<table><tr><th>Pick<th>Room<th>Guest<th>
		<tr><td><input type=checkbox aria-label=Pick><td>Room 101<td>Ada
			<td><button onclick="confirmation.showModal()">Remove</button>
		<tr><td><input type=checkbox aria-label=Pick><td>Room 102<td>Bo
			<td><button onclick="confirmation.showModal()">Remove</button></table>
		<dialog id=confirmation>Sure?
			<button onclick="fetch('/rooms/1', {method: 'DELETE'}); confirmation.close()">Yes</button></dialog>
		<button onclick="fetch('/rooms/2', {method: 'DELETE'})">Delete selected</button>`)
	h.b.OK("open", h.URL)
	h.b.OK("fill", "label=Nights", "3")
	h.b.OK("fill", "label=Nights", "4")
	h.b.Want(op.StatusWaiting, "click", `button "Save"`)
	h.b.Operator().OK("approvals").Has("Changed on the page", "Nights  2    4").Lacks("Guest   Ada")

	wantSelected := func(held harness.Result, room string) {
		t.Helper()
		if show := held.Approval.Show; len(show) != 1 || !strings.Contains(show[0].Value, room) {
			t.Errorf("the approver reads %+v, want %s", show, room)
		}
	}
	h.b.OK("click", `row "Room 101" > button "Remove"`)
	wantSelected(h.b.Want(op.StatusWaiting, "click", `button "Yes"`), "Room 101")
	h.b.OK("check", `row "Room 102" > checkbox "Pick"`)
	wantSelected(h.b.Want(op.StatusWaiting, "click", `button "Delete selected"`), "Room 102")
}
