package locator

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestFormArgumentsAreReadAsTyped(t *testing.T) {
	for _, c := range []struct{ text, target, value string }{
		{`Quantity=2`, `field="Quantity"`, "2"},
		{`Unit Price: =-1.5`, `field="Unit Price:"`, "-1.5"},
		{`Formula=a=b "c"`, `field="Formula"`, `a=b "c"`},
		{`Note=`, `field="Note"`, ""},
		{`status=Open`, `field="status"`, "Open"},
		{`text=hello`, `field="text"`, "hello"},
		{`Pipe 5"=say "x"=y`, `field="Pipe 5\""`, `say "x"=y`},
		{`"a=b"=c`, `field="a=b"`, "c"},
		{`@e3=x=y`, `@e3`, "x=y"},
		{`textbox "E=mc2"=yes`, `textbox "E=mc2"`, "yes"},
		{`label=Email=a@b.test`, `label="Email"`, "a@b.test"},
		{`css=input[name=q]=rope`, `css="input[name=q]"`, "rope"},
		{`row "Bolt" > field=Count=4`, `row "Bolt" > field="Count"`, "4"},
	} {
		label, value, ok := CutField(c.text)
		if target := Field(label).String(); !ok || target != c.target || value != c.value {
			t.Errorf("%s gives %s and %q (%v), want %s and %q", c.text, target, value, ok, c.target, c.value)
		}
	}
	for _, text := range []string{"", "Quantity", "=2", " =2"} {
		if _, _, ok := CutField(text); ok {
			t.Errorf("%q was taken for LABEL=VALUE", text)
		}
	}
}

func FuzzJoinedFieldReadsBack(f *testing.F) {
	for _, seed := range [][2]string{{"a=b", "c"}, {"text", "a=b"}, {`say "`, `"=`}, {"css=a[b", "]=c"}, {"@e1", ""}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, label, value string) {
		if strings.TrimSpace(label) == "" || !utf8.ValidString(label) || len(label) > 100 {
			return
		}
		read, got, ok := CutField(JoinField(label, value))
		if !ok || got != value || Field(read).String() != Field(label).String() {
			t.Fatalf("%q and %q read back as %q and %q", label, value, read, got)
		}
	})
}
