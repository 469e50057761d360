package tools

import (
	"encoding/json"
	"strings"

	"belay/internal/op"
)

// Output is the answer to a tool call.
type Output struct {
	Op     string    // the command that was asked for, if the call named one
	Result op.Result // as the daemon gave it, with its files saved
	Text   string    // all that a model needs to read
	// Structured is the result as data, and nil where the text is all there is to it.
	// It stands alone, as some clients show a model nothing else once it is there.
	Structured *op.Result
	Images     []Image
}

// Image is a picture for the model to see.
type Image struct {
	Type string // such as image/png
	Data []byte
}

// IsError reports whether the call did not do what was asked. One that waits for a person has not gone wrong.
func (o Output) IsError() bool {
	return o.Result.Status != op.StatusOK && o.Result.Status != op.StatusWaiting
}

func present(spec op.Spec, result op.Result, images []Image) Output {
	output := Output{Op: spec.Name, Result: result, Text: result.String(), Images: images}
	data := result
	if result.Status == op.StatusWaiting && result.Approval != nil && result.Error != nil {
		next := `next: wait {"approval":` + op.Quote(result.Approval.ID) + "}"
		output.Text = strings.TrimSuffix(output.Text, "next: belay wait --approval "+result.Approval.ID) + next
		data.Say(next)
		data.Approval = &op.Approval{
			ID:      result.Approval.ID,
			Kind:    result.Approval.Kind,
			Expires: result.Approval.Expires,
		}
	}
	if output.Text == "" {
		output.Text = string(result.Status)
	}
	aboutRun := spec.Group == op.Tasks && result.Run != ""
	if len(images) > 0 || result.Status == op.StatusOK && result.Value == nil && result.Receipt == nil && !aboutRun {
		return output
	}
	data.Page = nil
	if data.Value != nil {
		switch value, _ := json.Marshal(data.Value); {
		case string(value) == data.Text:
			data.Text = ""
		// the text has kept to the budget, and says what it left out
		case len(value) > max(op.Budget, 2*len(data.Text)):
			data.Value = nil
		}
	}
	output.Structured = &data
	return output
}
