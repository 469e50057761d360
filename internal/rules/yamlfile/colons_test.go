package yamlfile

import "testing"

func TestAPortInsideBracesIsText(t *testing.T) {
	root, err := Parse(
		"test.yaml",
		[]byte(
			"login: {origins: [http://localhost:8080, https://a.example], at: 127.0.0.1:3310, n: 1}\nnext:\n  x: y\n",
		),
	)
	if err != nil {
		t.Fatal(err)
	}
	login := root.Get("login")
	if login.Get("origins").Items[0].Text != "http://localhost:8080" || login.Get("at").Text != "127.0.0.1:3310" ||
		login.Get("n").Kind != Number ||
		root.Get("next").Get("x").Text != "y" {
		t.Errorf("it was read as %+v", login)
	}
}
