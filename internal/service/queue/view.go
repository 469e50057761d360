package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/rules/rows"
	"belay/internal/rules/task"
	"belay/internal/service/auth"
	"belay/internal/state/store"
)

// pageSize is how many rows are given at once, so that a page is drawn as fast however many there are.
const pageSize = 25

// View is the batches that one caller may see.
type View struct {
	bt  *Batches
	who auth.Caller
}

// ViewOf gives the batches of the caller's tenant.
func (bt *Batches) ViewOf(who auth.Caller) View { return View{bt, who} }

// BatchPage is how a batch stands, and perhaps some of its rows.
type BatchPage struct {
	op.Batch
	Tenant      string    `json:"tenant"`
	SubmittedBy string    `json:"submitted_by,omitempty"`
	ApprovedBy  string    `json:"approved_by,omitempty"`
	Created     time.Time `json:"created"`
	Doubt       string    `json:"doubt,omitempty"`
	More        bool      `json:"more"`
}

// Latest lists the newest batches, without their rows.
func (v View) Latest(ctx context.Context) ([]BatchPage, error) {
	batches, err := v.bt.Store.Batches(ctx, v.who.Tenant, pageSize)
	pages := make([]BatchPage, len(batches))
	for i := 0; i < len(batches) && err == nil; i++ {
		pages[i], err = v.pageOf(ctx, batches[i])
	}
	return pages, err
}

// Page gives a batch with the rows that follow a number, as store.SomeBatchRows selects them.
func (v View) Page(ctx context.Context, tenant, id, state string, after int) (BatchPage, error) {
	batch, err := v.find(ctx, tenant, id)
	if err != nil {
		return BatchPage{}, err
	}
	page, err := v.pageOf(ctx, batch)
	if err != nil {
		return page, err
	}
	found, err := v.bt.Store.SomeBatchRows(ctx, id, state, after, pageSize+1)
	page.Rows, page.More = found[:min(len(found), pageSize)], len(found) > pageSize
	for i := range page.Rows {
		page.Rows[i].Output = nil // it may be large, and the results file has it
	}
	return page, err
}

// Results is the file that submit writes, as the batch stands now.
func (v View) Results(ctx context.Context, tenant, id string) (*op.File, error) {
	batch, err := v.find(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	var source rows.Source
	stored, err := v.bt.Store.BatchFile(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && json.Unmarshal(stored, &source) != nil {
		err = op.Failed(op.CodeNoFile, "the file of batch %s is no longer kept, so its results cannot be written", id).
			WithHint("Use the results that submit wrote beside that file")
	}
	if err != nil {
		return nil, err
	}
	parsed, err := task.Parse(batch.Task, []byte(batch.TaskSource))
	if err != nil {
		return nil, err
	}
	file, err := rows.Parse(source, parsed)
	if err != nil {
		return nil, err
	}
	states, err := v.bt.Store.BatchRows(ctx, id)
	if err != nil {
		return nil, err
	}
	data, err := file.Results(states)
	return &op.File{Name: resultsName(source.Name, file), Data: data}, err
}

// resultsName leaves out the submitter's folders, which may be of any system.
func resultsName(submitted string, file *rows.File) string {
	name := submitted[strings.LastIndexAny(submitted, `/\`)+1:]
	extension := path.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	if file.IsWorkbook() {
		extension = ".xlsx"
	}
	return stem + ".results" + cmp.Or(extension, ".txt")
}

func (v View) find(ctx context.Context, tenant, id string) (store.Batch, error) {
	if err := v.who.CheckTenant(tenant); err != nil {
		return store.Batch{}, err
	}
	return v.bt.batchNamed(ctx, v.who, op.Call{Tenant: tenant, Args: op.Args{"batch": id}})
}

func (v View) pageOf(ctx context.Context, batch store.Batch) (BatchPage, error) {
	progress, err := v.bt.progressOf(ctx, batch)
	return BatchPage{
		Batch: progress, Tenant: batch.Tenant, SubmittedBy: batch.SubmittedBy, ApprovedBy: batch.ApprovedBy,
		Created: batch.Created, Doubt: progress.Doubt(),
	}, err
}
