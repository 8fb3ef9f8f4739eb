package health

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/monitor"
)

// diskLimits are met when both are, so that neither a small disk that is empty nor a vast one with days of room is an alert.
var diskLimits = []struct {
	priority       monitor.Priority
	percent, bytes uint64
}{
	{monitor.P1, 2, 2 * humanize.GByte},
	{monitor.P2, 5, 10 * humanize.GByte},
	{monitor.P3, 10, 100 * humanize.GByte},
}

// Disks returns the check of this machine's home, and of the store if that is a folder on another disk. It needs nothing to be open.
func Disks(settings config.Config) monitor.Check {
	return monitor.Check{Name: "disks", Find: func(context.Context, time.Time) ([]monitor.Finding, error) {
		home, err := store.SpaceAt(string(settings.Home))
		if err != nil {
			return nil, err
		}
		var found findings
		machine := config.Hostname()
		found.ofDisk("home@"+machine, "the home on "+machine, home)
		files, err := store.SpaceAt(settings.Home.Store())
		if errors.Is(err, fs.ErrNotExist) { // it is empty, or in S3
			return found, nil
		}
		if files.Size != home.Size {
			found.ofDisk("store@"+machine, "the store on "+machine, files)
		}
		return found, err
	}}
}

func (f *findings) ofDisk(subject, holds string, space store.Space) {
	for _, limit := range diskLimits {
		if space.Free < limit.bytes && space.Free*100 < space.Size*limit.percent {
			f.add(limit.priority, "disk-space", subject, "The disk of %s has %s free of %s.", holds, humanize.Bytes(space.Free), humanize.Bytes(space.Size))
			return
		}
	}
}
