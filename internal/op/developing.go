package op

import "time"

// developing are the operations for someone who is building the application.
func developing() []Spec {
	return []Spec{
		{
			Name:   "video",
			Group:  Acting,
			Access: Agents,
			Traits: UsesSession | StaysOnPage,
			About:  "Record the session as a video, with secrets covered",
			Help: "It needs ffmpeg. Stop it before you close the session.\n\n" +
				"  belay video start\n  belay video stop --out checkout.webm",
			Params: []Param{
				needs("which", "whether to begin or end").oneOf("start", "stop"),
				option("out", "FILE", "with stop, the .webm or .mp4 to save (default: a temporary file)"),
			},
			Timeout: 2 * time.Minute,
		},
		{
			Name:   "mock",
			Group:  Acting,
			Access: Agents,
			Traits: UsesSession | StaysOnPage | LocalOnly,
			About:  "Answer or fail a request of your own application on loopback",
			Help: "The server never gets a mocked request. It does not work in a task. " +
				"With no request, it lists the mocks.\n\n" +
				"  belay mock 'GET /api/orders' --body '[]'\n  belay mock 'POST /api/*' --status 500\n" +
				"  belay mock /api/prices --fail\n  belay mock --clear",
			Params: []Param{
				takes("request", "a request such as 'GET /api/*'"),
				number("status", "the status to answer with (default 200)"),
				option("body", "TEXT", "the body to answer with"),
				option("type", "TYPE", "its content type (default: by the body)"),
				toggle("fail", "fail it as a network error"),
				toggle("clear", "remove this mock, or all of them"),
			},
		},
	}
}
