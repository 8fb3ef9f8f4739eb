package load

import (
	"context"
	"fmt"
	"slices"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
)

// Run checks a shard's new partitions and writes its next manifest. It reads no
// table that is live already, and switches nothing.
func Run(ctx context.Context, files store.Store, attempt string, in Input) (change generation.Change, written []string, err error) {
	if in.Empty() {
		return generation.Change{Shard: in.Shard, From: in.From, To: in.From}, nil, nil
	}
	live, err := generation.ReadPages(ctx, files, in.From, func(p generation.Page) bool { return slices.Contains(in.Pages, p.Key) })
	if err != nil {
		return change, nil, err
	}
	change = generation.Change{Shard: in.Shard, From: in.From, To: generation.ManifestKey(in.Shard, attempt), Retired: table.Keys(live.Ledger)}
	if in.From != "" {
		change.Retired = append(change.Retired, in.From)
	}

	next := live
	next.Partitions, next.Settings = nil, in.Settings
	for i, partition := range live.Partitions {
		if _, dropped := slices.BinarySearch(in.Drop, i); dropped {
			change.Retired = append(change.Retired, partition.Keys()...)
		} else {
			next.Partitions = append(next.Partitions, partition)
		}
	}
	for _, candidate := range in.Add {
		if err := reconcile(ctx, files, candidate); err != nil {
			return change, nil, fmt.Errorf("reconcile: %w", err)
		}
		for _, sales := range generation.FilesOf([]generation.Partition{candidate.Partition}, table.Sales) {
			if candidate.Parties, err = table.Parties(ctx, files, sales); err != nil {
				return change, nil, err
			}
		}
		next.Partitions = append(next.Partitions, candidate.Partition)
	}

	if in.Shard == generation.Hours {
		if next.Ledger, err = writeLedger(ctx, files, change.To, next.Fates()); err != nil {
			return change, nil, err
		}
	}
	written, replaced, err := generation.Revise(ctx, files, in.Shard, change.To, next)
	change.Retired = append(change.Retired, replaced...)
	return change, append(written, table.Keys(next.Ledger)...), err
}
