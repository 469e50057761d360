package policy

import "net/url"

// LooksLikeAnalytics judges a request by its method and path alone, wherever it goes.
func LooksLikeAnalytics(method, address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	request := Request{Method: method, URL: "https://site.example" + parsed.EscapedPath()} // judged, never reached
	return Scope{Policy: Default()}.Write(request).Analytics
}
