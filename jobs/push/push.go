// Package push compiles the catalog into snapshots and publishes them to the ad servers.
//
// Any number of pushes may run at once. Each reads the live release, then the
// catalog, and then creates the next release, which only one can. The others
// read again. So no release is ever behind the one before it.
package push

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

// maxOverlayRows keeps every quick push to a second or two. Past it, one takes
// a new base, so that the pauses which follow are quick again.
const maxOverlayRows = 100_000

// Job pushes one catalog to one store.
type Job struct {
	Catalog *catalog.Catalog
	// Replica, if set, spares Catalog the reading of a new base.
	Replica *catalog.Catalog
	Files   store.Store
	Temp    string // a local folder for spill files
	// StartOver lets a catalog that has been pushed before go to a store without snapshots.
	StartOver bool

	// readOnly says that Catalog is itself a replica. What a push would write is left to the centre's.
	readOnly bool
}

// ErrStoreAway keeps a push from starting a second store in an empty mount
// point. Servers would ship their logs there, and the real one would hide them.
var ErrStoreAway = errors.New("the store holds no snapshot, though this catalog has been pushed: " +
	"put the store back if it is away, or start a new one with 'sprocket run push --force'")

// Result is what a push did.
type Result struct {
	// Release is the live one afterwards.
	Release snapshot.Release
	// Published is false if that was up to date already.
	Published bool
	// Held says that servers have been rolled back, and take only its pauses and removals.
	Held bool
}

// Full publishes a new base if the catalog, the plan or the rates that rank lines
// have changed since the last one, or if that no longer verifies.
func (j Job) Full(ctx context.Context) (Result, error) { return j.push(ctx, true) }

// Quick publishes an overlay of all that has changed since the live base. It
// makes a base only if there is none to build on.
func (j Job) Quick(ctx context.Context) (Result, error) { return j.push(ctx, false) }

func (j Job) push(ctx context.Context, full bool) (Result, error) {
	pushedBefore, err := j.Catalog.Pushed(ctx) // first, or another's first push could come between
	if err != nil {
		return Result{}, err
	}
	if j.readOnly && !pushedBefore {
		return Result{}, errors.New("the replica has no signing key yet: run 'sprocket run push' at the centre")
	}
	live, err := j.sound(ctx, full)
	if err != nil {
		return Result{}, err
	}
	if pushedBefore && live.Number == 0 && !j.StartOver {
		return Result{}, ErrStoreAway
	}
	if err := j.Catalog.EnsureSigningKey(ctx, time.Now()); err != nil {
		return Result{}, err
	}
	base, err := j.chooseBase(ctx, live.Base, full)
	if err != nil {
		return Result{}, err
	}
	// Only the overlay is made again, so a slow base cannot lose to quick pushes forever.
	for {
		result, err := j.publish(ctx, live, base)
		if err == nil && !pushedBefore {
			err = j.Catalog.MarkPushed(ctx)
		}
		if err == nil {
			return j.finish(ctx, result)
		}
		if !errors.Is(err, fs.ErrExist) {
			return Result{}, err
		}
		last := live
		if live, err = j.sound(ctx, false); err != nil {
			return Result{}, err
		}
		if live.Number == last.Number {
			return Result{}, fmt.Errorf("the store refuses release %d, but does not list it", last.Number+1)
		}
		if borrowed := base == last.Base; live.Base.Revision > base.Revision || borrowed && live.Base != (snapshot.Part{}) {
			base = live.Base
		}
	}
}

// sound returns the live release, less the parts that cannot be built on.
func (j Job) sound(ctx context.Context, readFiles bool) (snapshot.Release, error) {
	live, err := snapshot.Live(ctx, j.Files)
	if err != nil && !errors.Is(err, snapshot.ErrRefused) {
		return live, err
	}
	if live.Number == 0 {
		return live, nil
	}
	none := snapshot.Release{Number: live.Number}
	ours, err := j.Catalog.Includes(ctx, live.Position())
	if err != nil {
		return none, err
	}
	if !ours && j.readOnly {
		return none, j.checkPast(ctx, live)
	}
	if !ours {
		return none, j.takeOver(ctx, live)
	}
	if live, err = j.trusted(ctx, live); err != nil {
		return none, err
	}
	check := snapshot.Part.Present
	if readFiles {
		check = snapshot.Part.Verify
	}
	for _, part := range live.Parts() {
		if err := check(part, ctx, j.Files); errors.Is(err, snapshot.ErrRefused) {
			return none, nil
		} else if err != nil {
			return none, err
		}
	}
	return live, nil
}

// chooseBase returns the live base, which may be zero, if it will do. Else it stores a new one.
func (j Job) chooseBase(ctx context.Context, live snapshot.Part, full bool) (snapshot.Part, error) {
	exists := live != snapshot.Part{}
	if exists && !full {
		if changed, err := j.Catalog.ChangedRows(ctx, live.Revision, maxOverlayRows); err != nil || changed < maxOverlayRows {
			return live, err
		}
	}
	source, at, err := j.sourceOfBase(ctx, full)
	if err != nil || exists && at.Revision < live.Revision {
		return live, err
	}
	if exists && at.Revision == live.Revision {
		if outdated, err := j.outdated(ctx, live); err != nil || !outdated {
			return live, err
		}
	}
	return j.compile(ctx, source, snapshot.Part{})
}

// outdated reports whether a base lacks the latest plan or rates. Each overlay would have to bring such a plan.
func (j Job) outdated(ctx context.Context, base snapshot.Part) (bool, error) {
	if plan, err := snapshot.PlanNumber(ctx, j.Files); err != nil || plan != base.Plan {
		return true, err
	}
	return j.ratesOutdated(ctx, base)
}

// sourceOfBase returns where to read a base, and how far that has come. A replica
// may lag, since an overlay from the primary makes up the difference.
func (j Job) sourceOfBase(ctx context.Context, full bool) (*catalog.Catalog, snapshot.Position, error) {
	if j.Replica == nil || !full {
		at, err := j.Catalog.Position(ctx)
		return j.Catalog, at, err
	}
	at, err := j.Replica.Position(ctx)
	if err != nil {
		return nil, at, fmt.Errorf("read the catalog's replica: %w", err)
	}
	ours, err := j.Catalog.Includes(ctx, at)
	if err == nil && !ours {
		err = errors.New("catalog.replica holds another catalog, or has yet to copy any of this one")
	}
	return j.Replica, at, err
}

// publish follows the live release with a base and whatever has changed since it.
func (j Job) publish(ctx context.Context, live snapshot.Release, base snapshot.Part) (Result, error) {
	at, err := j.Catalog.Position(ctx)
	if err != nil {
		return Result{}, err
	}
	plan, err := snapshot.PlanNumber(ctx, j.Files)
	if err != nil || base == live.Base && at == live.Position() && plan == live.Plan() {
		return Result{Release: live}, err
	}
	var overlay snapshot.Part
	if at != base.Position || plan != base.Plan {
		if overlay, err = j.compile(ctx, j.Catalog, base); err != nil {
			return Result{}, err
		}
	}
	changes, err := j.changes(ctx, live)
	if err != nil {
		return Result{}, err
	}
	next, err := snapshot.Publish(ctx, j.Files, live, snapshot.Release{Base: base, Overlay: overlay, Changes: changes})
	return Result{Release: next, Published: true}, err
}

// compile stores an overlay on a base or, if that is zero, a new base.
func (j Job) compile(ctx context.Context, source *catalog.Catalog, base snapshot.Part) (snapshot.Part, error) {
	builder := j.newBuilder(ctx)
	defer builder.Close()
	if err := source.Compile(ctx, builder, base.Position); err != nil {
		return snapshot.Part{}, err
	}
	var plan snapshot.Plan
	number, err := snapshot.PlanNumber(ctx, j.Files)
	if err == nil && number != base.Plan {
		number, plan, err = snapshot.LatestPlan(ctx, j.Files)
	}
	if err != nil {
		return snapshot.Part{}, err
	}
	builder.SetPlan(number, plan)
	return builder.Store(ctx, j.Files)
}

// Draft stores the base that a push would make, but for the plan, and with only the videos
// that have some keys. No release names it, so no server gets it, and it is soon collected.
func (j Job) Draft(ctx context.Context, videoKeys []string) (snapshot.Part, error) {
	builder := j.newBuilder(ctx)
	defer builder.Close()
	if err := j.Catalog.CompileForVideos(ctx, builder, videoKeys...); err != nil {
		return snapshot.Part{}, err
	}
	return builder.Store(ctx, j.Files)
}

// Preview returns what servers would have after a push, but with only the videos
// that have some keys. It publishes nothing. Release it when done.
func (j Job) Preview(ctx context.Context, videoKeys ...string) (*snapshot.Snapshot, error) {
	return j.preview(ctx, func(to *snapshot.Builder) error { return j.Catalog.CompileForVideos(ctx, to, videoKeys...) })
}

// PreviewRequest is [Job.Preview] with only what explains a request for a video at a site.
func (j Job) PreviewRequest(ctx context.Context, site, video string) (*snapshot.Snapshot, error) {
	return j.preview(ctx, func(to *snapshot.Builder) error { return j.Catalog.CompileRequest(ctx, to, site, video) })
}

// PreviewGoals is [Job.Preview] with only the line items that have goals, of some sellers or else of all.
func (j Job) PreviewGoals(ctx context.Context, sellers ...int64) (*snapshot.Snapshot, error) {
	return j.preview(ctx, func(to *snapshot.Builder) error { return j.Catalog.CompileGoals(ctx, to, time.Time{}, sellers...) })
}

func (j Job) preview(ctx context.Context, compile func(*snapshot.Builder) error) (*snapshot.Snapshot, error) {
	builder := j.newBuilder(ctx)
	defer builder.Close()
	if err := compile(builder); err != nil {
		return nil, err
	}
	return builder.Open()
}
