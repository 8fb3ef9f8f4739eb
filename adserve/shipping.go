package adserve

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"example.com/sprocket/adserve/spool"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/config"
)

const (
	// retryShipping is the longest wait after a failure.
	retryShipping = 5 * time.Second
	// accountEvery is how often a busy server says how much it has written.
	accountEvery = 5 * time.Second
	// shipAllowance is for a slow store, before others take a server's shipping for stuck.
	shipAllowance = time.Minute
)

// shipping sends a server's log to the store, and the logs of its stopped neighbours.
type shipping struct {
	spool.Shipper
	spool  *spool.Log
	folder folder
	every  time.Duration
	// until is a time before which all that the server logged is in the store.
	until atomic.Pointer[time.Time]
	now   func() time.Time

	accounts fleet.Accounts
	account  fleet.Account
}

func (s Server) shipper() spool.Shipper {
	return spool.Shipper{Store: s.Store, Check: s.checkStore, Log: s.Log, ExpireAfter: s.Config.Warehouse.ExpireAfter}
}

func (s Server) shipping(own folder, id fleet.ID) *shipping {
	shipper := &shipping{folder: own, every: s.Config.Serve.ShipEvery, now: s.clock(), accounts: fleet.NewAccounts(s.Store)}
	shipper.account.Server = id
	shipper.Shipper = s.shipper()
	shipper.until.Store(new(shipper.now()))
	if left, _ := spool.FilesIn(own.log()); len(left) > 0 { // opening the log reports any fault
		if begun, err := spool.Begun(left[0]); err == nil {
			shipper.until.Store(&begun)
		}
	}
	return shipper
}

// overdue returns since when logs may be waiting, or zero if that is no longer than usual.
func (s *shipping) overdue() time.Time {
	if until := *s.until.Load(); s.now().Sub(until) > 2*s.every {
		return until.UTC()
	}
	return time.Time{}
}

// run ships at once and then at intervals, until stop is closed, and then once more.
func (s *shipping) run(ctx context.Context, stop <-chan struct{}) {
	for failing, last := false, false; ; {
		err := s.ship(ctx)
		if err != nil && (!failing || last) {
			s.Log.Warn("cannot ship logs; they wait on this disk", "folder", s.folder.path, "error", err)
		} else if err == nil && failing {
			s.Log.Info("shipping logs again")
		}
		if last {
			return
		}
		wait := s.every
		if failing = err != nil; failing {
			wait = min(wait, retryShipping)
		}
		last = s.pause(ctx, wait, stop)
	}
}

// pause waits for the next shipment, and keeps the account up to date meanwhile.
func (s *shipping) pause(ctx context.Context, wait time.Duration, stop <-chan struct{}) (stopped bool) {
	for over, ticks := time.After(wait), time.Tick(accountEvery); ; {
		select {
		case <-over:
			return false
		case <-stop:
			return true
		case <-ticks:
			if run, written := s.spool.Written(); run != s.account.Run || written != s.account.Written {
				_ = s.postAccount(ctx) // the shipment meets the same store, and reports on it
			}
		}
	}
}

func (s *shipping) postAccount(ctx context.Context) error {
	if err := s.Check(ctx); err != nil {
		return err
	}
	if err := s.spool.Sign(); err != nil {
		return err
	}
	a := &s.account
	a.Run, a.Written = s.spool.Written()
	a.Until = s.until.Load().UTC()
	a.Overdue = a.Until.Add(2*s.every + shipAllowance)
	return s.accounts.PostAccount(ctx, *a)
}

func (s Server) checkStore(ctx context.Context) error { return snapshot.CheckStore(ctx, s.Store) }

func (s *shipping) ship(ctx context.Context) error {
	began := s.now()
	_, written := s.spool.Written()
	if err := s.Ship(ctx, s.spool, s.folder.name); err != nil {
		_ = s.postAccount(ctx) // which says that logs wait here, if the store takes that much
		return err
	}
	s.until.Store(&began)
	s.account.Shipped = written
	err := s.postAccount(ctx)
	switch {
	case errors.Is(err, snapshot.ErrNone) && s.account.Run == "": // nothing has been pushed yet, so nothing is amiss
		err = nil
	case err == nil:
		err = s.CloseAccounts(ctx, s.spool)
	}
	return errors.Join(err, adopt(ctx, &s.Shipper, filepath.Dir(s.folder.path), s.folder.name))
}

// adopt ships what the servers in a folder have left, but for one and those that run.
func adopt(ctx context.Context, s *spool.Shipper, servers, own string) error {
	neighbours, err := os.ReadDir(servers)
	for _, neighbour := range neighbours {
		if name := neighbour.Name(); name != own && neighbour.IsDir() {
			err = errors.Join(err, s.Adopt(ctx, filepath.Join(servers, name, logFolder), name))
		}
	}
	return err
}

// ShipLeft ships the logs that servers have left in the home, without serving.
func (s Server) ShipLeft(ctx context.Context) error {
	if left, err := Unshipped(s.Config.Home); len(left) == 0 {
		return err
	}
	shipper := s.shipper()
	return adopt(ctx, &shipper, s.Config.Home.Servers(), "")
}

// Unshipped returns the files of logs that a home's servers have yet to send to the store.
func Unshipped(home config.Home) (paths []string, _ error) {
	servers, err := os.ReadDir(home.Servers())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, server := range servers {
		if !server.IsDir() {
			continue
		}
		files, err := spool.FilesIn(filepath.Join(home.Servers(), server.Name(), logFolder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		paths = append(paths, files...)
	}
	return paths, err
}
