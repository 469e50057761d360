package vault

// syncDir does nothing, because Windows cannot flush a folder.
func syncDir(string) error { return nil }
