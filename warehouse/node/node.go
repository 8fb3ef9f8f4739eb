// Package node keeps the warehouse on a machine's own disk, where DuckDB can read it.
//
// A store that is a folder is read where it lies. From any other, a node copies
// the new files of its shards beside the old, verifies them, and then switches to
// their generation in one step. All processes of a home share the copy.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
)

// followEvery is how often a follower asks the store for the live generation.
const followEvery = time.Second

// Node is safe for concurrent use.
type Node struct {
	Settings config.Config
	// Store is the home's, and Local has the manifests and files that queries read.
	Store store.Store
	Local store.Folder
	// Behind, if set, lets [Node.Live] settle for the generation that the node has
	// when the store fails or another process is long at copying. It is told why.
	Behind func(error)

	copies    bool
	following atomic.Bool
}

// New returns a home's node. It is cheap, and needs no closing.
func New(settings config.Config, files store.Store) *Node {
	n := &Node{Settings: settings, Store: files, Local: store.Folder(settings.Home.Store()), copies: settings.Store.S3.IsSet()}
	if n.copies {
		n.Local = store.Folder(settings.Home.Node())
	}
	return n
}

// Copies reports whether the node reads a copy of the store's files.
func (n *Node) Copies() bool { return n.copies }

// Holds reports whether the node takes the partitions of a shard. It has every
// shard's manifest, and the ledger, in any case.
func (n *Node) Holds(shard generation.Shard) bool {
	wanted := n.Settings.Node
	if shard.HoldsNetworks() && len(wanted.Shards) > 0 {
		return slices.ContainsFunc(wanted.Shards, func(number int) bool { return generation.NetworkShard(number) == shard })
	}
	return shard != generation.Hours || wanted.LogTables
}

// LacksError refuses a question that needs these shards, which the node does not hold.
type LacksError []generation.Shard

func (e LacksError) Error() string {
	var names []string
	for _, shard := range e {
		if shard == generation.Hours {
			shard = "the log-level tables"
		}
		names = append(names, string(shard))
	}
	return fmt.Sprintf("this node does not hold %s, so the answer would not be whole: ask another, or change node in sprocket.yaml", strings.Join(names, ", "))
}

// Current returns the generation that the node has now, without copying anything.
func (n *Node) Current(ctx context.Context) (generation.Generation, error) {
	if !n.copies {
		return generation.Live(ctx, n.Local)
	}
	s, err := n.readState()
	return s.generation(n), err
}

// Live returns the generation to answer from: the store's live one, which the node
// first catches up with. But while [Node.Follow] runs, no question waits for a copy.
func (n *Node) Live(ctx context.Context) (generation.Generation, error) {
	current, err := n.Current(ctx)
	if err != nil || !n.copies || current.Number > 0 && n.following.Load() {
		return current, err
	}
	lenient := n.Behind != nil && current.Number > 0
	result, err := n.sync(ctx, options{impatient: lenient})
	if err != nil && lenient && ctx.Err() == nil {
		n.Behind(fmt.Errorf("answering from generation %d, which may not be the latest: %w", current.Number, err))
		return current, nil
	}
	return result.Generation, err
}

// Follow keeps the node up to date until the context ends, and calls switched after each change.
func (n *Node) Follow(ctx context.Context, log *slog.Logger, switched func(context.Context) error) {
	if !n.copies {
		return
	}
	n.following.Store(true)
	defer n.following.Store(false)
	var shown int64
	for failing := false; ; {
		result, err := n.sync(ctx, options{})
		if err == nil && result.Number != shown {
			if err = switched(ctx); err == nil {
				shown = result.Number
				log.Info("switched", "generation", result.Number, "files", result.Files, "bytes", result.Bytes)
			}
		}
		if err != nil && !failing && !errors.Is(err, context.Canceled) {
			log.Warn("cannot catch up with the store; answering from the generation before", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(followEvery):
		}
	}
}
