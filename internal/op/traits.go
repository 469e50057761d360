package op

// Access says whose tokens may call an operation. The machine's own operator may call them all.
type Access int

// The kinds of access. An entry that names none is the machine's own operator's alone.
const (
	LocalOperator Access = iota // no tenant's token, as it concerns every tenant
	Operators                   // a tenant's operators
	Approvers                   // its approvers and operators
	Agents                      // its agents and operators
	Everyone
)

// Roles are those whose tokens may call the operation.
func (s Spec) Roles() []string {
	switch s.Access {
	case Operators:
		return []string{RoleOperator}
	case Approvers:
		return []string{RoleApprover, RoleOperator}
	case Agents:
		return []string{RoleAgent, RoleOperator}
	case Everyone:
		return []string{RoleAgent, RoleApprover, RoleOperator}
	}
	return nil
}

// Traits are what other packages need to know of an operation. They ask for a trait, and never for a name.
type Traits uint32

// The traits.
const (
	// UsesSession works or reads the pages of the call's session, and so waits for whoever has it.
	UsesSession Traits = 1 << iota
	// Acts works a page. It counts as a step of a run, and its caller cannot approve what comes of it.
	Acts
	// Navigates goes to a page of the caller's choosing.
	Navigates
	// StaysOnPage is an action that does not reach the site, so the login need not be checked after it.
	StaysOnPage
	// Types puts its text argument into a field.
	Types
	// BeginsSession may start a browser for a session that has none.
	BeginsSession
	// EndsSession closes the session.
	EndsSession
	// BeginsRun makes a run with the call's inputs.
	BeginsRun
	// SignsIn signs its run in by itself.
	SignsIn
	// Scriptable may be called by helpers and scripts.
	Scriptable
	// RunsCode may run, or go on with, a helper or a script.
	RunsCode
	// ReadsOnly changes nothing, and is safe to send again.
	ReadsOnly
	// NeedsWorkspace is nothing without the caller's helpers.
	NeedsWorkspace
	// UsesWorkspace brings the caller's helpers to a server if it can. Other calls use the session's last.
	UsesWorkspace
	// SendsFiles has a file argument that names files of the caller's, which travel with it to a server.
	SendsFiles
	// Delivers may come back with downloads.
	Delivers
	// LocalOnly does not work through a server.
	LocalOnly
	// NeedsNoPolicy works while the policy file is bad, as whatever stops things must.
	NeedsNoPolicy
	// NamesExtent gets no default tenant or session: naming none means all.
	NamesExtent
	// ListsTenants lists what every tenant has, unless the call names one.
	ListsTenants
	// RelaysDenials passes on the outcome of another command, so the tripwire does not count its denial again.
	RelaysDenials
	// RaisesNoAlert tells of an earlier incident, or of one that a person is watching.
	RaisesNoAlert
	// InConsole has a control in the console.
	InConsole
	// HandsOver gives the session to a person.
	HandsOver
	// SavesDownload puts a download where its out argument says.
	SavesDownload
	// WritesHelpers gives back files for the workspace.
	WritesHelpers
	// ShowsAllTabs tells of every tab, and not only of the active one.
	ShowsAllTabs
	// AsksForReceipt asks the site whether the task is done, which needs a login that still holds.
	AsksForReceipt
)

// onPage are the traits of most operations that look at a page or act on one.
const onPage = UsesSession | Scriptable | Delivers

// Has reports whether the operation has any of the traits.
func (s Spec) Has(traits Traits) bool { return s.Traits&traits != 0 }

// Has reports whether the call's operation has any of the traits. An unknown operation has none.
func (c Call) Has(traits Traits) bool {
	spec, _ := Lookup(c.Op)
	return spec.Has(traits)
}

// UsesSessionFor reports whether a call works or reads its session's pages. A wait for an approval does not.
func (s Spec) UsesSessionFor(c Call) bool { return s.Has(UsesSession) && !c.Args.Has("approval") }
