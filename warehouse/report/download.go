package report

import (
	"context"
	"io"
	"sync"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/query"
	"example.com/sprocket/warehouse/querylog"
)

// WriteDuckDB writes a DuckDB file of a network's own rows, on some dates, of
// delivery, delivery_hourly, inventory and long_tail.
func (r *Reporter) WriteDuckDB(ctx context.Context, out io.Writer, id int64, from, to table.Date) (err error) {
	logged := Request{Network: id, From: from, To: to}.Logged()
	logged.Kind = querylog.Download
	timer := r.log.Start(ctx, logged)
	defer func() { timer.Finish(0, err) }()
	v, err := r.view(ctx, id)
	if err != nil {
		return err
	}
	if err := (Request{From: from, To: to}).Check(); err != nil {
		return err
	}
	if v.days, err = v.partitions(ctx, from, to); err != nil {
		return err
	}
	if err := v.lacks(table.DeliveryHourly); err != nil { // the first of them to expire
		return err
	}
	if err := r.copying.Acquire(ctx, 1); err != nil {
		return err
	}
	release := sync.OnceFunc(func() {
		timer.Stop()
		r.copying.Release(1)
	})
	defer release()
	session, err := query.OpenWith(ctx, r.node, query.Options{
		Memory: r.settings.Warehouse.ReportMemory, Views: query.NetworkTables(), Network: id, From: from, To: to,
	})
	if err != nil {
		return err
	}
	defer session.Close()
	return session.WriteNetwork(ctx, releasing{out, release}, id, v.network.Omit, from, to)
}

// releasing lets the next file be made once this one is being sent, so that a slow reader holds up nobody.
type releasing struct {
	out     io.Writer
	release func()
}

func (r releasing) Write(content []byte) (int, error) {
	r.release()
	return r.out.Write(content)
}
