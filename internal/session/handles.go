package session

// Handles reports whether Do can carry out an operation.
func Handles(name string) bool { return name == "document" || handler(name) != nil }
