package scheduler

import (
	"context"
	"fmt"
	"runtime/debug"
)

// Executor runs attempts, here or elsewhere. It returns soon after its context
// ends.
type Executor interface {
	Execute(ctx context.Context, attempt Attempt) (Output, error)
}

// Jobs binds the names that DAG files use to code. It is also the [Executor]
// that runs attempts in this process.
type Jobs map[string]Job

// Execute implements [Executor].
func (j Jobs) Execute(ctx context.Context, attempt Attempt) (Output, error) {
	job, ok := j[attempt.Job]
	if !ok {
		return Output{}, fmt.Errorf("there is no job %q", attempt.Job)
	}
	return guard(func() (Output, error) { return job.Run(ctx, attempt) })
}

// guard calls a job's code, and turns a panic into an error.
func guard[T any](call func() (T, error)) (_ T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return call()
}
