package fields

import (
	"bytes"
	"compress/gzip"
	"net/url"
	"strings"
	"testing"
)

const jsonType = "application/json"

func parse(contentType, body string) Set {
	return Parse("", Body{ContentType: contentType, Data: []byte(body)})
}

func show(list []Field) string {
	var parts []string
	for _, f := range list {
		parts = append(parts, f.Path+"="+f.Value)
	}
	return strings.Join(parts, " ")
}

func upload(boundary, content string) Body {
	return Body{ContentType: "multipart/form-data; boundary=" + boundary, Data: []byte(strings.ReplaceAll(
		"--B\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\nhi\r\n"+
			"--B\r\nContent-Disposition: form-data; name=\"doc\"; filename=\"a.txt\"\r\n\r\n"+
			content+"\r\n--B--\r\n", "--B", "--"+boundary))}
}

func zipped(data string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	w.Write([]byte(data))
	w.Close()
	return b.String()
}

func TestParse(t *testing.T) {
	for _, c := range [][3]string{
		{formType, "a=1+2&b=%C3%A9&a=100%&c", "a=1 2 b=é a=100% c="},
		{jsonType, `{"a":{"b":[1.10,null,{}]},"a":true}`, "a.b[0]=1.10 a.b[1]=null a.b[2]={} a=true"},
		{"text/plain", `{"a":1}`, "a=1"},
		{formType, `{"a":"&b=2&"}`, `a=&b=2& {"a":"= b=2 "}=`},
		{formType, "message=" + url.QueryEscape(`{"actions":[{"descriptor":"save","form":"x=1&y=2"}]}`),
			"message.actions[0].descriptor=save message.actions[0].form.x=1 message.actions[0].form.y=2"},
		{formType, "next=" + url.QueryEscape("/a?b=1&c=2"), "next=/a?b=1&c=2"},
		{"application/x-ndjson", "{\"a\":1}\n{\"a\":2}\n", "[0].a=1 [1].a=2"},
		{"application/graphql", "{me}", "query={me}"},
		{"text/xml", "<a/>", "body=<a/>"},
		{jsonType, zipped(`{"a":1}`), "a=1"},
		{jsonType, "", ""},
	} {
		if set := parse(c[0], c[1]); show(set.Leaves()) != c[2] || set.Unreadable != "" {
			t.Errorf("%q: got %q %s, want %q", c[1], show(set.Leaves()), set.Unreadable, c[2])
		}
	}
}

func TestUnreadable(t *testing.T) {
	cut, hidden := upload("x", "abc"), upload("x", "")
	cut.Data, hidden.Incomplete = cut.Data[:len(cut.Data)-8], true
	for want, set := range map[string]Set{
		"not valid JSON":   parse(jsonType, `{"a":1} {"a":2}`),
		"binary":           parse("application/x-protobuf", "\x08\x00\xff"),
		"nested more than": parse(jsonType, strings.Repeat("[", 40)+strings.Repeat("]", 40)),
		"10000 fields":     parse(formType, strings.Repeat("a=1&", MaxFields+1)),
		"larger than":      parse(formType, zipped(strings.Repeat("a", MaxBody+1))),
		"name is longer":   parse(formType, strings.Repeat("a", MaxPath+1)+"=1"),
		"multipart":        Parse("", cut),
		"show a file":      Parse("", hidden),
		"all of it":        Parse("", Body{Incomplete: true}),
	} {
		if !strings.Contains(set.Unreadable, want) {
			t.Errorf("got %q, want %q", set.Unreadable, want)
		}
	}
}

func TestFilesAndDigests(t *testing.T) {
	inline := Parse("", upload("x", "abc"))
	file := File{"a.txt", 3, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}
	if got := inline.Fields[1].File; got == nil || *got != file {
		t.Fatalf("file: %+v", got)
	}
	fromDisk := upload("y", "")
	fromDisk.Incomplete, fromDisk.Attached = true, []File{file}
	nested := func(s string) Set { return parse(formType, "m="+url.QueryEscape(s)) }
	for name, c := range map[string]struct {
		a, b Set
		same bool
	}{
		"boundary":         {inline, Parse("", upload("other", "abc")), true},
		"from disk":        {inline, Parse("", fromDisk), true},
		"file content":     {inline, Parse("", upload("x", "abd")), false},
		"order and csrf":   {parse(formType, "a=1&b=2&csrf=x"), parse(formType, "csrf=y&b=2&a=1"), true},
		"a longer name":    {parse(formType, "csrf2=x"), parse(formType, "csrf2=y"), false},
		"order of repeats": {parse(formType, "a=1&a=2"), parse(formType, "a=2&a=1"), false},
		"type":             {parse(jsonType, `{"a":false}`), parse(jsonType, `{"a":"false"}`), false},
		"shape":            {parse(jsonType, `{"a.b":1}`), parse(jsonType, `{"a":{"b":1}}`), false},
		"query or body":    {parse(formType, "a=1"), Parse("a=1", Body{}), false},
		"nested ignored":   {nested(`{"ops":[{"id":1,"n":5}]}`), nested(`{"ops":[{"id":2,"n":5}]}`), true},
		"nested kept":      {nested(`{"ops":[{"id":1,"n":5}]}`), nested(`{"ops":[{"id":1,"n":6}]}`), false},
		"unreadable":       {parse("", "\x00a"), parse("", "\x00b"), false},
	} {
		ignore := []string{"csrf", "m.ops[].id"}
		if (c.a.Digest(ignore) == c.b.Digest(ignore)) != c.same {
			t.Errorf("%s: want same=%t", name, c.same)
		}
	}
}

func TestOperations(t *testing.T) {
	ops, _ := parse(jsonType, `[{"k":1,"a":[{"v":1},{"v":2}]},{"k":2}]`).Operations([]string{"a[].v"})
	var got []string
	for _, op := range ops {
		got = append(got, show(op.Fields))
	}
	if want := "[0].k=1 [0].a[0].v=1|[0].k=1 [0].a[1].v=2|[1].k=2"; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
	if _, ok := parse(jsonType, "["+strings.Repeat("1,", MaxOperations)+"1]").Operations(nil); ok {
		t.Error("an oversized batch was split")
	}
}

func TestSame(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"640.00", "640"}: true, {"6.4e2", "640"}: true, {"a\r\nb", "a\nb"}: true, {".5", "0.50"}: true,
		{"9007199254740993", "9007199254740992"}: false, {"7", "007"}: false, {"010", "10"}: false,
		{"1,000", "1000"}: false,
		{"0x10", "16"}:    false, {"1/2", "0.5"}: false, {"12000", "12e3"}: false, {"1e99999999", "1"}: false,
		{"", "0"}: false,
	} {
		if Same(pair[0], pair[1]) != want {
			t.Errorf("Same%q: want %t", pair, want)
		}
	}
}

func TestMasking(t *testing.T) {
	for name := range strings.FieldsSeq("wpPassword user[pwd] _csrf card.number cardNumber cc-number CVV2 otp api_key X-Auth-Token client_secret") {
		if !Sensitive(name) {
			t.Errorf("%s is not masked", name)
		}
	}
	for name := range strings.FieldsSeq("total shipping passenger discard company cost_centre author postcode card_title") {
		if Sensitive(name) {
			t.Errorf("%s is masked", name)
		}
	}
	if got := show(parse(formType, "password=x%3D1%26y%3D2&user=al").Masked()); got != "password=[masked] user=al" {
		t.Errorf("got %q", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a=1", jsonType, []byte(`[{"query":"mutation{a}","b":"{\"c\":[1]}"}]`))
	f.Add("", "multipart/form-data; boundary=x", upload("x", "abc").Data)
	f.Add("%", formType, []byte("a[]=1&a[0][b]=%7B%7D"))
	f.Fuzz(func(t *testing.T, query, contentType string, data []byte) {
		body := Body{ContentType: contentType, Data: data}
		set := Parse(query, body)
		set.Masked()
		set.Operations([]string{"a[].b[]"})
		if set.Digest(nil) == Parse(query+"&extra=1", body).Digest(nil) {
			t.Fatal("a further field left the digest as it was")
		}
	})
}
