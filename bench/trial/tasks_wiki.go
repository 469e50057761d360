package main

// latestRevisions joins each article to its present revision, with that revision's text, summary and author.
const latestRevisions = ` FROM page
	JOIN revision ON rev_id = page_latest AND page_namespace = 0
	JOIN actor ON actor_id = rev_actor
	JOIN revision_comment_temp ON revcomment_rev = rev_id
	JOIN comment ON comment_id = revcomment_comment_id
	JOIN slots ON slot_revision_id = rev_id
	JOIN content ON content_id = slot_content_id
	JOIN text ON old_id = CAST(substr(content_address, length('tt:') + 1) AS INTEGER) `

func wikiTasks() []task {
	return []task{
		{
			App: "MediaWiki", name: "edit a page",
			Text: `The wiki's Office guide is out of date: the front desk now closes at 17:30. Also add "Return the
badge when you leave" as the last bullet under Visitors. Make it one minor edit, with the summary "New desk hours".`,
			read: inWiki(`SELECT concat_ws('|', actor_name, iif(rev_minor_edit, 'minor', 'major'),
				comment_text, old_text)` + latestRevisions + `WHERE CAST(page_title AS TEXT) = 'Office_guide'`),
			want: "Robin|minor|*New desk hours|How the office works. == Deliveries == " +
				"The loading bay closes at 16:00. == Visitors == The front desk closes at 17:30. " +
				"* Sign the visitors' book * Wear a badge *Return the badge when you leave*" +
				"== Kitchen == The fridge is emptied on Fridays.",
			adds: "Return the badge",
		},
		{
			App: "MediaWiki", name: "look up history",
			Text: `I'm checking an old expense claim. What was the hotel limit in the wiki's Travel policy just before
it was raised to what it is now? Put just the number in hotel-limit.txt.`,
			read: numbersIn("hotel-limit.txt"),
			want: "118",
		},
		{
			App: "MediaWiki", name: "move a page", rounds: evenRounds,
			Text: `Rename the wiki page "Kit list" to "Trip equipment", giving the reason "Clearer name". Don't leave a
redirect behind.`,
			read: inWiki(`SELECT concat_ws('|', page_title, comment_text, old_text)` + latestRevisions +
				`WHERE CAST(page_title AS TEXT) IN ('Kit_list', 'Trip_equipment') GROUP BY page_namespace
				HAVING count(*) = 1`), // two pages are a redirect left behind, not a second move
			want: "Trip_equipment|*: Clearer name|Every trip takes two ropes and a first aid kit.",
		},
	}
}
