package session

import (
	"context"
	"fmt"
	"math"
	"strings"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
)

func (st *step) snapshot(ctx context.Context) error {
	if st.args.Has("find") && strings.TrimSpace(st.args.String("find")) == "" {
		return op.Invalid("bad_argument", "--find is empty").WithHint("Give it some text")
	}
	err := st.optionalTarget(ctx)
	if last := st.shown[st.tab]; st.result.Approval != nil && last != nil {
		st.note(last)
		st.result.Say(st.render(last, st.roomIn(st.budget())))
		st.result.Say(fmt.Sprintf("this is the page as it was before its write was held as %s", st.result.Approval.ID))
		return nil
	}
	if err != nil {
		st.lookAgain(ctx, err)
		return err
	}
	options := browser.ViewOptions{
		Within: st.element,
		Find:   st.args.String("find"),
		Budget: st.budget(),
		URLs:   st.args.Bool("urls"),
	}
	if st.args.Bool("all") {
		options.Budget = 0
	}
	if st.call.Recap {
		return st.recap(ctx)
	}
	if options == (browser.ViewOptions{Budget: op.Budget}) {
		view, err := st.look(ctx)
		if err == nil {
			st.note(view)
			st.result.Say(st.render(view, op.Budget))
		}
		return err
	}
	view, err := st.tab.View(ctx, options)
	if err == nil && options.Find != "" && len(view.Lines) == 0 {
		view, err = st.findByScrolling(ctx, options, view)
	}
	if err != nil {
		return err
	}
	st.stamp(view)
	st.result.Say(st.renderAsked(view, options))
	if options.Find != "" && len(view.Lines) == 0 {
		st.result.Say("nothing on the page has " + op.Quote(options.Find))
	}
	return nil
}

func (st *step) render(view *snapshot.View, budget int) string {
	if st.call.Unread {
		return snapshot.RenderForCode(view, budget)
	}
	st.reader.url = view.URL
	return snapshot.Render(view, budget)
}

// renderAsked is render, with a short header for a part of the page.
func (st *step) renderAsked(view *snapshot.View, options browser.ViewOptions) string {
	if options.Within == nil && options.Find == "" {
		return st.render(view, options.Budget)
	}
	header := st.headerOf(view)
	return header + strings.TrimPrefix(st.render(view, options.Budget), view.Header())
}

// findByScrolling searches the rows that virtual and endless lists have not drawn.
func (st *step) findByScrolling(
	ctx context.Context, options browser.ViewOptions, empty *snapshot.View,
) (*snapshot.View, error) {
	for _, text := range options.Alternatives() {
		outcome, err := st.tab.Seek(ctx, browser.Sought{Text: text, Within: options.Within}, st.seekLimit(ctx))
		if err == nil && outcome == browser.SeekFound {
			return st.tab.View(ctx, options)
		}
		empty.Growing = outcome == browser.SeekTime
		if err != nil || empty.Growing {
			return empty, err
		}
	}
	return empty, nil
}

// stamp gives a partial view the version of the last whole one, and makes it the result's page.
func (st *step) stamp(view *snapshot.View) {
	view.Version = 1
	if last := st.shown[st.tab]; last != nil {
		view.Version = last.Version
	}
	st.result.Page = view.Page()
}

// header says which page a reading is of.
func (st *step) header(ctx context.Context) error {
	view, err := st.tab.Facts(ctx)
	if err == nil {
		st.stamp(view)
		st.result.Say(st.headerOf(view))
	}
	return err
}

func (st *step) read(ctx context.Context) error {
	if err := st.optionalTarget(ctx); err != nil {
		return err
	}
	isWhole := st.call.Unread || st.element != nil || st.args.Bool("all") || st.args.Has("budget")
	text, err := st.tab.Markdown(ctx, st.element, !isWhole)
	if err == nil {
		err = st.header(ctx)
	}
	if err != nil {
		return err
	}
	pages := snapshot.Paginate(st.redactor.Text(text.Text), st.budget()-len(st.result.Text)-250)
	number := 1
	if st.args.Has("page") {
		number = st.args.Int("page")
	}
	if number < 1 || number > len(pages) {
		return op.Invalid("bad_argument", "there is no page %d: the text has %s", number, op.Count(len(pages), "page")).
			WithHint("Count from 1")
	}
	st.result.Value = pages[number-1]
	st.result.Say(snapshot.Blockquote(pages[number-1]))
	if number < len(pages) {
		st.result.Say(fmt.Sprintf("cut: this is page %d of %d. Go on with --page %d", number, len(pages), number+1))
	}
	if text.Partial {
		st.result.Say(
			"cut: the page is past belay's limit of size or nesting, or has a frame that cannot be read, so this is partial",
		)
	}
	if text.Folded > 0 {
		st.result.Say("navigation: " + op.Count(text.Folded, "link") + " left out. Add --all")
	}
	if text.Hidden > 0 {
		st.result.Say(snapshot.HiddenNote(text.Hidden))
	}
	return nil
}

func (st *step) screenshot(ctx context.Context) error {
	if err := st.optionalTarget(ctx); err != nil {
		return err
	}
	shot := browser.Shot{Element: st.element, Full: st.args.Bool("full")}
	var legend []string
	if st.args.Bool("marks") {
		options := browser.ViewOptions{Within: st.element, Budget: 4 * op.Budget}
		view, err := st.tab.View(ctx, options)
		if err != nil {
			return err
		}
		for _, line := range view.Lines {
			if line.Ref != 0 && !line.Covered && (line.Place == 0 || shot.Full || st.element != nil) {
				shot.Marks, legend = append(shot.Marks, line), append(legend, line.Handle())
			}
		}
	}
	image, err := st.tab.Screenshot(ctx, shot)
	if err == nil {
		err = st.header(ctx)
	}
	if err != nil {
		return err
	}
	st.result.File = &op.File{Path: st.args.String("out"), Name: "screenshot.png", Type: "image/png", Data: image.PNG}
	st.result.Say(fmt.Sprintf("image %dx%d at scale %g", image.Width, image.Height, math.Round(image.Scale*1000)/1000))
	if image.Scale < 1 {
		st.result.Text += ": divide a point by that before giving it to --at"
	}
	st.result.Say(snapshot.Fit(legend, op.Budget-noteRoom, "Take a snapshot"))
	return nil
}

func (st *step) pdf(ctx context.Context) error {
	if err := st.needPage(ctx); err != nil {
		return err
	}
	if shown, err := st.tab.HoldsSecret(ctx); err != nil {
		return err
	} else if shown {
		return op.Denied("secret_shown", "the page shows a secret, which a PDF would keep").
			WithHint("Take a screenshot, where it is covered")
	}
	data, err := st.tab.PDF(ctx, st.args.Bool("landscape"))
	if err != nil {
		return err
	}
	st.result.File = &op.File{Path: st.args.String("out"), Name: "page.pdf", Type: "application/pdf", Data: data}
	return st.header(ctx)
}
