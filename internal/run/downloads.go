package run

import (
	"context"
	"strings"

	"belay/internal/guard/files"
	"belay/internal/op"
	"belay/internal/session"
	"belay/internal/session/downloads"
)

func (r *Run) downloadTerms() *downloads.Terms {
	if r.Task.Downloads == nil {
		return nil
	}
	return &downloads.Terms{To: r.Task.Downloads.To, Types: r.Task.Downloads.Types, Trusted: r.Trusted}
}

// delivered lists the run's files that are in place, or says that there are too few.
func (r *Run) delivered(s *session.Session, dir string) ([]files.Delivery, error) {
	wanted := r.Task.Downloads
	if wanted == nil {
		return nil, nil
	}
	manifest, err := s.Manifest(dir)
	present := manifest.Present()
	if err == nil && len(present) < wanted.Min {
		err = op.Failed("downloads_missing", "the task must deliver %s, and has delivered %d",
			op.Count(wanted.Min, strings.TrimSpace(strings.Join(wanted.Types, " or ")+" file")), len(present)).
			WithHint("The run is still open. Fetch the rest with belay download")
	}
	return present, err
}

// FinishDelivering is Finish once the task's downloads are in place. Its result names them.
func (rs *Runs) FinishDelivering(
	ctx context.Context, s *session.Session, r *Run, call op.Call, receipt *Receipt,
) op.Result {
	present, err := r.delivered(s, call.Dir)
	if err != nil && r.State() == Open {
		return s.Step(ctx, call, func(context.Context) op.Result { return op.Failure(err) })
	}
	result := rs.Finish(ctx, s, r, call, receipt)
	if result.Status != op.StatusOK {
		return result
	}
	for _, file := range present {
		result.Say("delivered " + op.Quote(file.Path) + " sha256 " + file.SHA256)
		result.Files = append(result.Files, op.File{Path: file.Path, Name: file.Name, Type: file.Type})
	}
	return result
}
