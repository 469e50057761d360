package op

// The roles that a token can have.
const (
	RoleAgent    = "agent"
	RoleApprover = "approver"
	RoleOperator = "operator"
)

func tokens() []Spec {
	role := option("role", "ROLE", "what it may do").oneOf(RoleAgent, RoleApprover, RoleOperator)
	role.Required = true
	return []Spec{
		{
			Name:   "token create",
			Group:  Operator,
			Access: LocalOperator,
			About:  "Make a token for one tenant and role, and show it once",
			Help: "  belay token create dana --role approver --tenant acme --expires 90d\n\n" +
				"Give all of a person's tokens the same NAME: no name approves what it started.",
			Params: []Param{
				needs("name", "who holds it, as the records will say"),
				role,
				option("expires", "DURATION", "how long it lasts, such as 12h or 90d (default 30d)"),
			},
		},
		{
			Name: "token list", Group: Operator, Access: LocalOperator,
			About: "List every tenant's tokens, without their secrets",
		},
		{
			Name:   "token revoke",
			Group:  Operator,
			Access: LocalOperator,
			Traits: NeedsNoPolicy | NamesExtent,
			About:  "End a token, with its calls, streams and console logins",
			Params: []Param{needs("token", "an id such as t3, or a name, for all of that name's tokens")},
		},
	}
}
