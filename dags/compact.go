package dags

import (
	"context"
	"fmt"
	"io"
	"time"

	"example.com/sprocket/jobs/compact"
)

// compactLogs leaves an hour alone while its ads' events may still come and count.
func (p *Pipeline) compactLogs(ctx context.Context, log io.Writer) error {
	result, err := compact.Run(ctx, p.env.files, p.env.arrivals, time.Now().Add(-p.env.config.Warehouse.ExpireAfter))
	fmt.Fprintln(log, result)
	return err
}
