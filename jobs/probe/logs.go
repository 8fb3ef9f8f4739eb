package probe

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/warehouse/arrivals"
)

// audited is a server's account, with how many of its entries the journal has.
type audited struct {
	fleet.Account
	arrived int64
}

func audit(ctx context.Context, files store.Store, index *arrivals.Index) ([]audited, error) {
	accounts, err := fleet.NewAccounts(files).All(ctx)
	if err != nil || len(accounts) == 0 {
		return nil, err
	}
	if err := index.CatchUp(ctx); err != nil { // after the accounts, so it has all that they say was shipped
		return nil, err
	}
	all := make([]audited, len(accounts))
	for i, account := range accounts {
		all[i].Account = account
		if all[i].arrived, err = index.Arrived(ctx, account.Run); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// CheckLogs finds the servers that wrote more than the journal has, and those that are gone with logs unshipped.
func CheckLogs(ctx context.Context, files store.Store, index *arrivals.Index, now time.Time) (findings []monitor.Finding, _ error) {
	servers, err := rollout.NewBoard(files).Roll(ctx)
	if err != nil {
		return nil, err
	}
	all, err := audit(ctx, files, index)
	for _, a := range all {
		name, until := a.Server.Server(), monitor.Time(a.Until)
		if missing := a.Shipped - a.arrived; missing > 0 {
			findings = append(findings, monitor.Finding{
				Kind: "logs-missing", Subject: string(a.Server), Priority: monitor.P1,
				Message: fmt.Sprintf("The journal lacks %d of the %d requests and beacons that ad server %s logged. "+
					"Look for damaged or deleted files in its stderr, or for a store that was rolled back.", missing, a.Shipped, name),
			})
		}
		gone := now.After(a.Overdue) // for one that has stopped, or posts its health in a datacenter
		if i := slices.IndexFunc(servers, func(s rollout.Server) bool { return s.ID == a.Server }); i >= 0 {
			gone = !servers[i].Alive(now)
		}
		if gone && !a.Closed {
			findings = append(findings, monitor.Finding{
				Kind: "logs-stranded", Subject: string(a.Server), Priority: monitor.P2,
				Message: fmt.Sprintf("Ad server %s is gone or cut off. Its disk holds whatever it has logged since %s: %d requests and beacons when it last said. "+
					"Start it again or, if the disk is lost, run 'sprocket rollout forget %[1]s'.", name, until, max(0, a.Written-a.arrived)),
			})
		}
	}
	return findings, err
}

// Discharge deletes the accounts of the runs that are over, and of which the journal has everything.
func Discharge(ctx context.Context, files store.Store, index *arrivals.Index) error {
	all, err := audit(ctx, files, index)
	if err != nil {
		return err
	}
	var whole []fleet.ID
	for _, a := range all {
		if a.Closed && a.arrived >= a.Written {
			whole = append(whole, a.Server)
		}
	}
	return fleet.NewAccounts(files).Withdraw(ctx, whole...)
}
