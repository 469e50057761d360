package fields

import "testing"

func TestLegacyCharsets(t *testing.T) {
	multipart := "--b\r\nContent-Disposition: form-data; name=\"n\"\r\n\r\n\x8eR\x93c\r\n--b--\r\n"
	for _, body := range []Body{
		{ContentType: formType, Data: []byte("n=%8ER%93c"), Charset: "Shift_JIS"},
		{ContentType: formType + "; charset=shift_jis", Data: []byte("n=%8ER%93c")},
		{ContentType: "multipart/form-data; boundary=b", Data: []byte(multipart), Charset: "Shift_JIS"},
		{ContentType: "text/plain", Data: []byte("n=\xc9\xbd\xcc\xef"), Charset: "GBK"},
	} {
		if set := Parse("", body); show(set.Leaves()) != "n=山田" || set.Unreadable != "" {
			t.Errorf("%q: got %q %s", body.Data, show(set.Leaves()), set.Unreadable)
		}
	}
}
