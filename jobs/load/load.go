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
// file that is live already, and switches nothing.
func Run(ctx context.Context, files store.Store, attempt string, in Input) (change generation.Change, written []string, err error) {
	if in.Empty() {
		return generation.Change{Shard: in.Shard, From: in.From, To: in.From}, nil, nil
	}
	live, err := generation.ReadManifest(ctx, files, in.From)
	if err != nil {
		return change, nil, err
	}
	change = generation.Change{Shard: in.Shard, From: in.From, To: generation.ManifestKey(in.Shard, attempt), Retired: table.Keys(live.Ledger)}
	if in.From != "" {
		change.Retired = append(change.Retired, in.From)
	}

	var next generation.Manifest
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
	slices.SortStableFunc(next.Partitions, func(a, b generation.Partition) int { return a.Start.Compare(b.Start) })

	if in.Shard == generation.Hours {
		if next.Ledger, err = writeLedger(ctx, files, change.To, next.Partitions); err != nil {
			return change, nil, err
		}
	}
	return change, append(table.Keys(next.Ledger), change.To), generation.WriteManifest(ctx, files, change.To, next)
}
