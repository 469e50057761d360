package modeltest

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image/png"
	"regexp"
	"slices"
)

func (seen *Seen) addTool(name string, schema object) error {
	switch {
	case !regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`).MatchString(name) || slices.Contains(seen.Tools, name):
		return fmt.Errorf("the tool name %q is malformed or repeated", name)
	case schema["type"] != "object" || schema["oneOf"] != nil || schema["anyOf"] != nil || schema["allOf"] != nil:
		return fmt.Errorf("the schema of %s is not a plain object", name)
	}
	seen.Tools = append(seen.Tools, name)
	return nil
}

func (seen *Seen) addImage(encoded string) error {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return err
	}
	size, err := png.DecodeConfig(bytes.NewReader(data))
	seen.Images++
	if err != nil || max(size.Width, size.Height) > 8000 || len(encoded) > 5<<20 {
		return fmt.Errorf("an image is not a PNG within the limits: %v", err)
	}
	return nil
}

// settle takes the call that a result answers out of those that await one.
func settle(awaited []string, id string) ([]string, error) {
	i := slices.Index(awaited, id)
	if i < 0 {
		return nil, fmt.Errorf("the result for %q answers no call of the reply before it", id)
	}
	return slices.Delete(awaited, i, i+1), nil
}
