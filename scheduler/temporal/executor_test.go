package temporal_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	server "example.com/sprocket/fixtures/temporal"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/temporal"
)

const queue = config.DefaultQueue

// TestOnOneServer runs its cases at once, since they mostly wait.
func TestOnOneServer(t *testing.T) {
	t.Parallel()
	address := server.Start(t).Address
	var cases sync.WaitGroup
	defer cases.Wait()
	for name, test := range map[string]func(cluster){
		"an attempt travels whole":       anAttemptTravelsWhole,
		"large values go by the store":   largeValuesGoByTheStore,
		"a failure is not tried again":   aFailureIsNotTriedAgain,
		"logs arrive and a cancel stops": logsArriveAndACancelStops,
		"a stopped worker hands over":    aStoppedWorkerHandsOver,
		"a busy worker is not missing":   aBusyWorkerIsNotMissing,
		"queues are apart":               queuesAreApart,
		"a late worker is waited for":    aLateWorkerIsWaitedFor,
		"a missing namespace is named":   aMissingNamespaceIsNamed,
		"TLS and credentials":            tlsAndCredentials,
	} {
		cases.Go(func() { t.Run(name, func(t *testing.T) { test(newCluster(t, address)) }) })
	}
}

func anAttemptTravelsWhole(c cluster) {
	want := scheduler.Attempt{
		Job: "map", Step: scheduler.Step{DAG: "d", Task: "t", Interval: scheduler.Always}, Reason: "forced", RunReason: scheduler.Rerun,
		Part: scheduler.Part{Name: "p", Input: json.RawMessage(`{"id":9223372036854775807}`), Fingerprint: "f", Cost: 3}, Forced: true, Backlog: true,
	}
	made := scheduler.Output{Manifest: want.Part.Input, Digest: "d", Files: []string{"a"}, Scratch: []string{"b"}, Warnings: []string{"w"}}
	c.hire("one", queue, func(_ context.Context, got scheduler.Attempt) (scheduler.Output, error) {
		fmt.Fprintln(got.Log, "hello")
		got.ID, got.Log = "", nil
		assert.Equal(c, want, got)
		return made, nil
	})
	sent := c.send(queue, want)
	output, err := sent.wait()
	require.NoError(c, err)
	assert.Equal(c, made, output)
	assert.Contains(c, sent.log.String(), "on worker one\nhello\n")
}

func largeValuesGoByTheStore(c cluster) {
	large := json.RawMessage(`"` + strings.Repeat("x", 5<<20) + `"`)
	c.hire("one", queue, func(_ context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
		fmt.Fprint(attempt.Log, string(large), "the end")
		return scheduler.Output{Manifest: attempt.Part.Input}, nil
	})
	sent := c.send(queue, scheduler.Attempt{Part: scheduler.Part{Input: large}})
	output, err := sent.wait()
	require.NoError(c, err)
	assert.Len(c, output.Manifest, len(large))
	assert.Regexp(c, `\[\d+ bytes left out\]\nx+"the end$`, sent.log.String())
	for info, err := range c.Files.List(c.Context(), c.Parcels) {
		require.NoError(c, err)
		c.Errorf("%s is left", info.Key)
	}
}

func aFailureIsNotTriedAgain(c cluster) {
	tries := make(chan bool, 10)
	c.hire("one", queue, func(_ context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
		tries <- true
		fmt.Fprintln(attempt.Log, "last words")
		return scheduler.Output{}, errors.New("the disk is full")
	})
	sent := c.send(queue, scheduler.Attempt{})
	_, err := sent.wait()
	assert.EqualError(c, err, "the disk is full")
	assert.Contains(c, sent.log.String(), "last words\n")
	assert.Len(c, tries, 1)
}

// stuck says that it has begun, and ends only with its context.
func stuck(ids chan<- string) job {
	return func(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
		fmt.Fprintln(attempt.Log, "under way")
		ids <- attempt.ID
		<-ctx.Done()
		return scheduler.Output{}, ctx.Err()
	}
}

func logsArriveAndACancelStops(c cluster) {
	c.hire("one", queue, stuck(make(chan string, 10)))
	sent := c.send(queue, scheduler.Attempt{})
	sent.log.await(c.T, "on worker one\nunder way\n")
	sent.cancel()
	_, err := sent.wait()
	assert.ErrorIs(c, err, context.Canceled)
	c.said.await(c.T, "abandoned")
}

func aStoppedWorkerHandsOver(c cluster) {
	c.Settings.Lease = time.Hour // which must not be waited out
	ids := make(chan string, 10)
	stop := c.hire("one", queue, stuck(ids))
	sent := c.send(queue, scheduler.Attempt{})
	first := <-ids
	c.hire("two", queue, func(_ context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
		return scheduler.Output{Value: attempt.ID}, nil
	})
	stop()
	output, err := sent.wait()
	require.NoError(c, err)
	assert.NotEqual(c, first, output.Value, "the files of two executions would clash")
	assert.Contains(c, sent.log.String(), "starting again, as a worker was lost or stopped\non worker two\n")
}

func aBusyWorkerIsNotMissing(c cluster) {
	c.Settings.Wait = 5 * time.Second
	began := make(chan bool, 10)
	c.hire("one", queue, func(_ context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
		if began <- true; attempt.Job == "long" {
			time.Sleep(c.Settings.Wait + 3*time.Second)
		}
		return scheduler.Output{}, nil
	})
	long := c.send(queue, scheduler.Attempt{Job: "long"})
	<-began
	for _, sent := range []*sent{c.send(queue, scheduler.Attempt{}), long} {
		_, err := sent.wait()
		assert.NoError(c, err)
	}
}

func queuesAreApart(c cluster) {
	c.hire("one", "east", answering("east"))
	c.hire("two", "west", answering("west"))
	for _, queue := range []string{"east", "west", "west", "east"} {
		output, err := c.send(queue, scheduler.Attempt{}).wait()
		require.NoError(c, err)
		assert.Equal(c, queue, output.Value)
	}
}

func aLateWorkerIsWaitedFor(c cluster) {
	sent := c.send(queue, scheduler.Attempt{})
	sent.log.await(c.T, `waiting: no worker answers on the queue "default"`)
	assert.Contains(c, c.said.String(), "tasks are waiting")
	c.hire("one", queue, answering("here"))
	output, err := sent.wait()
	require.NoError(c, err)
	assert.Equal(c, "here", output.Value)
}

func aMissingNamespaceIsNamed(c cluster) {
	c.Settings.Namespace = "nowhere"
	_, err := c.send(queue, scheduler.Attempt{}).wait()
	assert.ErrorContains(c, err, "nowhere is not found")
	assert.ErrorContains(c, temporal.Work(c.Context(), c.Cluster, temporal.Worker{Queue: queue, Slots: 1}), "nowhere is not found")
}

func TestOtherWorkersAreRefusedByName(t *testing.T) {
	t.Parallel()
	c := newCluster(t, server.Start(t).Address).as(temporal.Identity{Installation: "ours", Version: "v1"})
	c.hire("one", queue, answering("taken"))
	c.Settings.Wait = 5 * time.Second
	var cases sync.WaitGroup
	defer cases.Wait()
	for _, test := range []struct{ installation, version, queue, want string }{
		{"theirs", "v1", queue, "the worker one is refused, as it is of another installation"},
		{"ours", "v2", queue, "the worker one is refused, as it is of version v1, and the scheduler of v2"},
		{"ours", "v1", "east", "start one with 'sprocket worker --queue east'"},
	} {
		refused := func(t *assert.CollectT) {
			executor := temporal.NewExecutor(c.as(temporal.Identity{Installation: test.installation, Version: test.version}).Cluster)
			defer executor.Close()
			_, err := executor.Execute(c.Context(), test.queue, scheduler.Attempt{ID: rand.Text(), Log: new(journal)})
			assert.ErrorContains(t, err, test.want)

			var log journal
			_, err = executor.Execute(c.Context(), test.queue, scheduler.Attempt{ID: rand.Text(), Log: &log})
			assert.ErrorContains(t, err, "gave up after 5s")
			assert.NotContains(t, log.String(), "waiting", "each of a thousand tasks would wait anew")
		}
		// With so short a wait, one roll call that meets a stall is blamed on the server.
		cases.Go(func() { assert.EventuallyWithT(t, refused, 2*time.Minute, time.Millisecond) })
	}
}

func TestAnAttemptOutlastsItsServer(t *testing.T) {
	t.Parallel()
	s := server.Start(t)
	c := newCluster(t, s.Address)
	c.Settings.Lease = 3 * time.Second
	began, finish := make(chan bool, 10), make(chan struct{})
	c.hire("one", queue, func(context.Context, scheduler.Attempt) (scheduler.Output, error) {
		began <- true
		<-finish
		return scheduler.Output{Value: "done"}, nil
	})
	sent := c.send(queue, scheduler.Attempt{})
	<-began

	s.Kill()
	impatient := c
	impatient.Settings.Wait = time.Second
	_, err := impatient.send(queue, scheduler.Attempt{}).wait()
	assert.ErrorContains(t, err, "cannot reach Temporal at "+s.Address)
	assert.ErrorContains(t, temporal.Work(t.Context(), c.Cluster, temporal.Worker{}), "cannot reach Temporal at "+s.Address)

	state, err := filepath.Glob(s.Database + "*")
	require.NoError(t, err)
	for _, file := range state { // even one that forgets all
		require.NoError(t, os.Remove(file))
	}
	require.NoError(t, s.Restart(t.Context()))
	close(finish)
	output, err := sent.wait()
	require.NoError(t, err)
	assert.Equal(t, "done", output.Value)
}
