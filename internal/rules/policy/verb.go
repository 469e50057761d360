package policy

import (
	"slices"
	"strings"

	"belay/internal/rules/policy/fields"
)

// sense is what an operation's name says that it does.
type sense int

// The senses, from the mildest to the strictest.
const (
	reading sense = iota
	signalling
	signingIn
	keepingLayout
	validating // a form does it to check a field, and a ledger to post a record
	unknownVerb
	writing
)

// Words of an operation's name. A word that is as often a noun, such as purchase, order or transfer, is in no list.
const (
	// readVerbs read wherever they stand: search_count, default_get.
	readVerbs lexicon = `get fetch search find lookup look_up read query retrieve autocomplete suggest typeahead
		describe browse exists on_change onchange msearch opensearch mget pre_validate prevalidate check_access
		check_permission check_permissions validate_field validate_fields validate_form validate_input suche recherche
		buscar`
	// leadingReadVerbs are nouns unless they come first: list_orders reads, and shuffle_list is not known to.
	leadingReadVerbs lexicon = `list count load view show filter sort page poll has is can export_data
		suggestions ` + previewVerbs
	// previewVerbs work on a change without making it.
	previewVerbs lexicon = `preview render parse serialize diff compare stash expand markdown markup`
	// readNouns ask for the thing that they name, if they stand alone.
	readNouns lexicon = `version info details metadata schema stats statistics capabilities echo whoami help fields
		resources attachments history summary`
	// writeVerbs outrank any reading word in the name.
	writeVerbs lexicon = `create add insert append prepend put post write save store set update upsert modify patch
		edit change replace rename move copy clone duplicate merge import upload attach detach link unlink assign
		unassign delete del remove destroy drop erase purge wipe truncate flush clear reset discard trash archive
		unarchive restore revert rollback undo cancel void close reopen lock unlock block unblock ban mark toggle
		increment decrement push pop enable disable activate deactivate suspend terminate kill stop start restart
		run exec execute trigger apply process perform submit confirm approve reject accept decline deny grant revoke
		authorize authorise sign publish unpublish release commit deploy install uninstall send resend notify invite
		forward share subscribe unsubscribe follow unfollow register unregister enroll pay buy sell donate withdraw
		settle reconcile redeem reserve allocate consume generate regenerate renew rotate sync migrate convert
		finalize finish complete acknowledge ack dismiss escalate overwrite place make check_in check_out checkout
		validate`
	// signals tell the server only that the page is there.
	signals lexicon = `heartbeat ping keepalive keep_alive`
	// conjunctions join two things that a name does.
	conjunctions lexicon = `and or then also plus after before if else`
	// A name with a word of each of these keeps how the page is laid out.
	layoutParts    lexicon = `ui layout grid tree column columns window panel sidebar`
	layoutMeasures lexicon = `state width widths size position`
)

// senseOf judges an operation's name by its verb. That is in the last segment:
// the ones before it are nouns, as in model.purchase.search_count.
func senseOf(name string) sense {
	segments := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("./$:#", r) })
	if len(segments) == 0 {
		return unknownVerb
	}
	last := newPhrase(segments[len(segments)-1])
	owner := newPhrase(strings.Join(segments[:len(segments)-1], " "))
	if keepsLayout(owner, last) {
		return keepingLayout
	}
	result := reading
	for _, clause := range clausesOf(last) {
		result = max(result, senseOfClause(clause))
	}
	// In delete.search and mark/read the verb comes first, and what follows is its object.
	verbFirst := slices.ContainsFunc(segments[:len(segments)-1], func(segment string) bool {
		return writeVerbs.is(newPhrase(segment)) && !verbsAsOwners.is(newPhrase(segment))
	})
	if verbFirst && strings.Count(string(last), " ") == 2 && !lexicon("get fetch").is(last) {
		return writing
	}
	return result
}

// verbsAsOwners are the writeVerbs that are common names of records: post.list, account.move.read.
const verbsAsOwners lexicon = `post move store link release process change import upload share block commit set
	patch run trigger register sign checkout place lock archive grant invite`

func keepsLayout(owner, last phrase) bool {
	verb, object, _ := strings.Cut(strings.TrimSpace(string(last)), " ")
	rest := phrase(" " + object + " ")
	return lexicon("set save store").is(phrase(verb)) && layoutParts.has(owner+rest) &&
		layoutMeasures.has(owner+rest) && lexicon("ui layout view").has(owner+rest) &&
		!writeVerbs.has(rest) && !conjunctions.has(rest)
}

func clausesOf(p phrase) []phrase {
	clauses := []phrase{" "}
	for word := range strings.FieldsSeq(string(p)) {
		if conjunctions.is(phrase(word)) {
			clauses = append(clauses, " ")
		} else {
			clauses[len(clauses)-1] += phrase(word + " ")
		}
	}
	return clauses
}

func senseOfClause(clause phrase) sense {
	clause = separated(clause)
	switch {
	case signInRequests.is(clause):
		return signingIn
	case signals.is(clause):
		return signalling
	case isValidation(clause):
		return validating
	case writeVerbs.has(withoutIdioms(clause)) && !readsRecord(clause), consequence(foreign(clause)) != "":
		return writing
	case readVerbs.has(clause), leadingReadVerbs.starts(clause), readNouns.is(clause):
		return reading
	case consequence(clause) != "":
		return writing
	case lexicon("login logon signin logout").has(clause) && !submits.has(clause):
		return signingIn
	}
	return unknownVerb
}

func isValidation(clause phrase) bool {
	object, found := strings.CutPrefix(string(clause), " validate ")
	return found && !readVerbs.has(clause) && !writeVerbs.has(phrase(" "+object))
}

// readsRecord reports whether the only writing words are the object of a plain reading verb, as in getPost.
func readsRecord(clause phrase) bool {
	const plain lexicon = `get fetch search find lookup retrieve describe on_change onchange`
	words := strings.Fields(string(withoutIdioms(clause)))
	return plain.starts(clause) && !slices.ContainsFunc(words, func(word string) bool {
		return writeVerbs.is(phrase(word)) && !verbsAsOwners.is(phrase(word))
	})
}

// withoutIdioms takes out the phrases in which a writing word does not write.
func withoutIdioms(clause phrase) phrase {
	text := string(clause)
	for _, idiom := range []string{
		" on change ", " pre validate ", " validate field ", " validate fields ", " validate form ", " validate input ",
	} {
		text = strings.Replace(text, idiom, " ", 1)
	}
	if previewVerbs.starts(clause) {
		text = strings.NewReplacer(" edit ", " ", " change ", " ").Replace(text)
	}
	return phrase(text)
}

// foreign keeps the words that are not plain ASCII, whose writing verbs are listed with those of controls.
func foreign(clause phrase) phrase {
	isASCII := func(word string) bool { return !strings.ContainsFunc(word, func(r rune) bool { return r > 127 }) }
	return phrase(" " + strings.Join(slices.DeleteFunc(strings.Fields(string(clause)), isASCII), " ") + " ")
}

// separated parts words that were run together in lower case, as in getorders or search_anddelete.
// A word with a writing verb inside it gains that verb.
func separated(clause phrase) phrase {
	const (
		starts = "get fetch search parse serialize expand stash preview"
		inside = "delete remove destroy create insert replace update modify append save send submit purge"
	)
	words := strings.Fields(string(clause))
	if len(words) == 1 {
		for verb := range strings.FieldsSeq(starts) {
			if rest, ok := strings.CutPrefix(words[0], verb); ok && len(rest) > 2 {
				words = []string{verb, strings.TrimPrefix(rest, "and")}
				break
			}
		}
	}
	for _, word := range slices.Clone(words) {
		for verb := range strings.FieldsSeq(inside) {
			_, ending, found := strings.Cut(word, verb)
			isInflected := slices.Contains([]string{"d", "s", "ed", "er", "ers", "r", "ment", "ments", "ted"}, ending)
			if found && word != verb && !isInflected {
				words = append(words, verb)
			}
		}
		if strings.HasSuffix(word, "login") {
			words = append(words, "login")
		}
	}
	return phrase(" " + strings.Join(words, " ") + " ")
}

// leadsWithWrite reports whether a path's segment or a hint plainly starts with a verb that writes.
func leadsWithWrite(text string) bool {
	words := fields.Words(text)
	return len(words) > 0 && writeVerbs.is(phrase(words[0])) && senseOf(text) == writing &&
		!lexicon("execute exec run process store").is(phrase(words[0]))
}
