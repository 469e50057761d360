package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"

	"belay/e2e/testbed"
)

var (
	//go:embed scene.py
	trytonScene string
	//go:embed scene.php
	wordPressScene string
)

// scene is the four applications, with the records that the tasks speak of. It is the same in every round.
type scene struct {
	tryton    *testbed.Tryton
	gitea     *testbed.Gitea
	wiki      *testbed.MediaWiki
	wordpress *testbed.WordPress
	work      string // the folder that answers go in

	started []io.Closer
}

// start leaves what it has started for close, even when it fails.
func (s *scene) start(ctx context.Context) (err error) {
	if s.wordpress, err = testbed.StartWordPress(ctx); err != nil {
		return err
	}
	s.started = append(s.started, s.wordpress)
	if s.gitea, err = testbed.StartGitea(ctx); err != nil {
		return err
	}
	s.started = append(s.started, s.gitea)
	if s.wiki, err = testbed.StartMediaWiki(ctx); err != nil {
		return err
	}
	s.started = append(s.started, s.wiki)
	if s.tryton, err = testbed.StartTryton(ctx); err != nil {
		return err
	}
	s.started = append(s.started, s.tryton)
	return errors.Join(s.wordpress.Run(wordPressScene), s.fillGitea(ctx), s.fillWiki(), s.tryton.Run(trytonScene))
}

func (s *scene) close() (err error) {
	for _, app := range s.started {
		err = errors.Join(err, app.Close())
	}
	return err
}

func (s *scene) fillGitea(ctx context.Context) error {
	const bug, enhancement, question = 1, 2, 3 // the labels' ids
	post := func(kind, body string) error { return s.gitea.Post(ctx, "/repos"+testbed.GiteaRepo+"/"+kind, body) }
	issue := func(title, body string, label int) error {
		return post("issues", fmt.Sprintf(`{"title": %q, "body": %q, "labels": [%d]}`, title, body, label))
	}
	return errors.Join(
		post("milestones", `{"title": "Spring audit"}`),
		post("milestones", `{"title": "Autumn audit"}`),
		issue("Add a map of the car park", "Visitors keep using the wrong gate.", enhancement),
		issue("Expense form link is broken", "It leads to last year's form.", bug),
		issue("Can guests borrow helmets?", "The handbook does not say.", question),
		issue("Who keeps the key to the gear store?", "Nobody could find it on Monday.", bug),
		issue("Gear store shelves need labels", "Ropes and slings get mixed up.", enhancement),
	)
}

const officeGuide = `How the office works.

== Deliveries ==
The loading bay closes at 16:00.

== Visitors ==
The front desk closes at 16:00.
* Sign the visitors' book
* Wear a badge

== Kitchen ==
The fridge is emptied on Fridays.`

func (s *scene) fillWiki() error {
	policy := func(hotel, meals int) error {
		const text = "Book trains where you can.\n\n* Hotels: up to %d euros a night\n* Meals: up to %d euros a day"
		return s.wiki.Edit("Travel policy", fmt.Sprintf(text, hotel, meals))
	}
	return errors.Join(
		s.wiki.Edit("Office guide", officeGuide),
		s.wiki.Edit("Kit list", "Every trip takes two ropes and a first aid kit."),
		policy(95, 30), policy(118, 30), policy(135, 30), policy(135, 38),
	)
}
