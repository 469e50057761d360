package op

// Decision is what came of one approval, among several that were decided in one call.
type Decision struct {
	ID string `json:"id"`
	Result
}

func operator() []Spec {
	id := needs("id", "the approval, such as a7")
	more := takes("more", "further approvals, each decided by itself").repeated()
	return []Spec{
		{
			Name: "approvals", Group: Operator, Access: Approvers,
			Traits: ReadsOnly | ListsTenants,
			About:  "List what is held for a person, with each request's real fields",
		},
		{
			Name:   "approve",
			Group:  Operator,
			Access: Approvers,
			Traits: InConsole,
			About:  "Send a held write, once",
			Params: []Param{
				id, more,
				toggle("as-read", "as the operator, also record that this operation on this origin only reads"),
			},
			Timeout: 2 * DefaultTimeout,
		},
		{
			Name:   "reject",
			Group:  Operator,
			Access: Approvers,
			Traits: NeedsNoPolicy | InConsole,
			About:  "Refuse a held write; it is never sent",
			Params: []Param{id, more, option("reason", "TEXT", "why, for the agent and the trace")},
		},
		{
			Name: "reads", Group: Operator, Access: Operators,
			Traits: ReadsOnly,
			About:  "List the operations that were approved as reads",
		},
		{
			Name:   "reads remove",
			Group:  Operator,
			Access: Operators,
			About:  "Forget that an operation only reads",
			Params: []Param{
				needs("operation", "its name, as reads lists it"),
				takes("origin", "where it was approved; by default, anywhere"),
			},
		},
		{
			Name:   "task trust",
			Group:  Operator,
			Access: Operators,
			About:  "Let a task file's own rules stand when an agent starts it",
			Help:   "Trust is for this exact content and tenant. An untrusted task can only narrow the policy.",
			Params: append(taskFile(), toggle("remove", "stop trusting it")),
		},
		{
			Name:   "secret set",
			Group:  Operator,
			Access: Operators,
			Traits: NeedsNoPolicy, // the policy may be waiting for it
			About:  "Keep a secret in the vault, for the sites named",
			Help:   "The value is read from standard input:\n  printf %s \"$PASSWORD\" | belay secret set erp_password --site https://erp.example",
			Params: []Param{
				needs("name", "what tasks and fill --secret call it"),
				{Name: "site", Type: List, Value: "ORIGIN", About: "an origin that it may go to", Required: true},
				option("http_user", "NAME", "answer the sites' Basic, Digest or NTLM challenge as this user"),
				toggle("totp", "the value is a TOTP seed or otpauth URI; fill types the current code"),
				{Name: "value", Type: Bytes, From: FromStdin, About: "the secret", Required: true},
			},
		},
		{
			Name: "secret list", Group: Operator, Access: Operators,
			About: "List the vault's secrets, without their values",
		},
		{
			Name:   "secret remove",
			Group:  Operator,
			Access: Operators,
			About:  "Forget a secret",
			Params: []Param{needs("name", "the secret")},
		},
		{
			Name: "sessions", Group: Operator, Access: Approvers,
			Traits: ReadsOnly | ListsTenants,
			About:  "List the open sessions",
		},
	}
}

func running() []Spec {
	return []Spec{
		{
			Name: "daemon status", Group: Running, Access: Everyone,
			Traits: ReadsOnly | NeedsNoPolicy,
			About:  "Say whether the daemon is running",
		},
		{
			Name: "daemon stop", Group: Running, Access: LocalOperator,
			Traits: LocalOnly | NeedsNoPolicy,
			About:  "Stop the daemon and its browser",
		},
	}
}
