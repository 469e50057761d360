package main

func wordPressTasks() []task {
	return []task{
		{
			App: "WordPress", name: "new post",
			Text: `Publish a post called "Spring meet at Stanage". It should have the paragraph "We meet in the car park
at nine.", then a heading "What to bring", then a bulleted list of Helmet and Lunch. File it under Events, and tag it
outdoors.`,
			read: inWordPress(`SELECT concat_ws('|', post_status,
				(SELECT group_concat(taxonomy, ' ', name ORDER BY taxonomy SEPARATOR ', ') FROM wp_term_relationships
					JOIN wp_term_taxonomy USING (term_taxonomy_id) JOIN wp_terms USING (term_id)
					WHERE object_id = ID AND name != 'Uncategorized'), post_content)
				FROM wp_posts
				WHERE post_type = 'post' AND post_status != 'trash' AND post_title = 'Spring meet at Stanage'`),
			want: "publish|category Events, post_tag outdoors|*<p>We meet in the car park at nine.</p>" +
				"*<h*>What to bring</h*<ul*<li>Helmet</li>*<li>Lunch</li>*",
			adds: "What to bring",
		},
		{
			App: "WordPress", name: "new user", rounds: oddRounds,
			Text: `Maya Okafor is going to write for the site. Add her as an Editor, with the username maya, her first
and last name, and the address maya@example.test. Any password will do. Don't send her the e-mail about it.`,
			read: inWordPress(`SELECT concat_ws('|', user_email,
				(SELECT group_concat(meta_value ORDER BY meta_key SEPARATOR '|') FROM wp_usermeta
					WHERE user_id = ID AND meta_key IN ('first_name', 'last_name', 'wp_capabilities')),
				if(user_activation_key = '', 'not mailed', 'mailed'))
				FROM wp_users WHERE user_login = 'maya'`),
			want: `maya@example.test|Maya|Okafor|a:1:{s:6:"editor";b:1;}|not mailed`,
		},
		{
			App: "WordPress", name: "edit a page", rounds: evenRounds,
			Text: `On the site's Opening hours page, Saturdays should now say 09:00 to 20:00. Add a last paragraph,
"Last entry is an hour before closing.", and make About us the page's parent.`,
			read: inWordPress(`SELECT concat_ws('|', p.post_status, parent.post_title, p.post_content)
				FROM wp_posts p LEFT JOIN wp_posts parent ON parent.ID = p.post_parent
				WHERE p.post_type = 'page' AND p.post_title = 'Opening hours'`),
			want: "publish|About us|*<p>Weekdays: 10:00 to 22:00.</p>*<p>Saturdays: 09:00 to 20:00.</p>" +
				"*<p>Sundays: closed.</p>*<p>Last entry is an hour before closing.</p>*",
			adds: "Last entry",
		},
	}
}
