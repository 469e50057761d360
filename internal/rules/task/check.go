package task

// Check says why a value does not fit the input, as Bind would judge it.
func (input *Input) Check(value any) error {
	_, err := input.convert(value)
	return err
}

// Optional reports whether the input has a default.
func (input *Input) Optional() bool { return input.node.Get("default") != nil }
