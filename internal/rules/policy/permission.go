package policy

import "belay/internal/rules/yamlfile"

// Permission is something that a page must ask the browser for, by its name in the Permissions API.
type Permission string

// Geolocation lets a page ask where the device is.
const Geolocation Permission = "geolocation"

// UnmarshalNode implements yamlfile.Unmarshaler.
func (p *Permission) UnmarshalNode(n *yamlfile.Node) error {
	if n.Text == "clipboard-read" {
		return n.Errorf("clipboard-read cannot be granted: it would read the clipboard that all sessions share").
			WithHint("A page gets the session's own clipboard from belay press Control+v")
	}
	return oneOf(n, "permissions", p, Geolocation, "notifications", "camera", "microphone", "midi", "local-fonts",
		"idle-detection", "persistent-storage", "screen-wake-lock", "window-management")
}
