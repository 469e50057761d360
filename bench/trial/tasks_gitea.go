package main

// issueLabels is the labels of the issue i, by name.
const issueLabels = `(SELECT group_concat(name, ', ' ORDER BY name)
	FROM label JOIN issue_label ON label_id = label.id WHERE issue_id = i.id)`

func giteaTasks() []task {
	return []task{
		{
			App: "Gitea", name: "new issue",
			Text: `Open an issue in the handbook repository called "Fire drill steps are out of date", with the
description "The assembly point moved to the north gate." Label it bug and question, put it in the Autumn audit
milestone and assign it to Robin.`,
			read: inGitea(`SELECT concat_ws('|', trim(content), ` + issueLabels + `,
				(SELECT name FROM milestone WHERE id = i.milestone_id),
				(SELECT group_concat(name) FROM user JOIN issue_assignees ON assignee_id = user.id
					WHERE issue_id = i.id))
				FROM issue i WHERE name = 'Fire drill steps are out of date'`),
			want: "The assembly point moved to the north gate.|bug, question|Autumn audit|Robin",
		},
		{
			App: "Gitea", name: "close an issue", rounds: oddRounds,
			Text: `Someone asked in an issue who has the gear store's key. It's labelled bug, and should be labelled
question instead. Reply "The key is kept at the front desk." and close it.`,
			read: inGitea(`SELECT concat_ws('|', iif(is_closed, 'closed', 'open'), ` + issueLabels + `,
				(SELECT group_concat(content) FROM comment WHERE type = 0 AND issue_id = i.id))
				FROM issue i WHERE name = 'Who keeps the key to the gear store?'`),
			want: "closed|question|The key is kept at the front desk.",
			adds: "front desk",
		},
		{
			App: "Gitea", name: "new repository", rounds: oddRounds,
			Text: `Make us a private repository called route-log, described as "Routes set each week". Start it with
the MIT licence and the Default set of issue labels, and call its default branch trunk.`,
			read: inGitea(`SELECT concat_ws('|', iif(is_private, 'private', 'public'), description, default_branch,
				(SELECT group_concat(license) FROM repo_license WHERE repo_id = r.id),
				(SELECT group_concat(name, ', ' ORDER BY name) FROM label WHERE repo_id = r.id))
				FROM repository r WHERE lower_name = 'route-log'`),
			want: "private|Routes set each week|trunk|MIT|bug, duplicate, *, wontfix",
		},
		{
			App: "Gitea", name: "edit a file", rounds: evenRounds,
			Text: `Add the line "Report worn gear to the front desk." at the end of the handbook's README.md, and keep
what is there. Commit it straight to main.`,
			read: func(s *scene) ([]string, error) {
				content, err := s.gitea.File("README.md")
				return []string{content}, err
			},
			want: "# handbook How we work. Report worn gear to the front desk.",
			adds: "worn gear",
		},
	}
}
