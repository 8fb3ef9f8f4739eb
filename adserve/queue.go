package adserve

import (
	"os"
	"sync/atomic"
	"time"
)

const (
	// The queue is gauged often only while there are enough connections to fill it.
	gaugeBusy = 10 * time.Millisecond
	gaugeIdle = 100 * time.Millisecond
)

// queue knows how many requests are waiting.
//
// Those that wait for a disk or a lock are in hand, and are simply counted.
// Those that wait for a core are still unread in their sockets, where no handler
// sees them. So a byte is sent through a pipe, which the runtime polls in turn
// with the sockets: the requests that are taken up before it arrives were the queue.
type queue struct {
	entered, left atomic.Int64
	unread        atomic.Int64
}

// enter returns the length of the queue, this request included.
func (q *queue) enter() int64 {
	return max(q.entered.Add(1)-q.left.Load(), q.unread.Load())
}

func (q *queue) leave() { q.left.Add(1) }

func (q *queue) length() int64 { return max(q.entered.Load()-q.left.Load(), q.unread.Load()) }

// gauge keeps the count of unread requests, whenever it might pass a limit, until it is stopped.
func (q *queue) gauge(limit int64, connections func() int32) (stop func(), err error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stopped := make(chan struct{})
	go func() {
		defer out.Close()
		defer in.Close()
		for {
			unread, pause := int64(0), gaugeIdle
			if int64(connections()) > limit {
				// A connection carries one request at a time, so more than that is a stall and no queue.
				unread, pause = min(q.measure(in, out), int64(connections())), gaugeBusy
			}
			q.unread.Store(unread)
			select {
			case <-stopped:
				return
			case <-time.After(pause):
			}
		}
	}()
	return func() { close(stopped) }, nil
}

// measure returns how many requests are taken up while a byte waits in a pipe.
func (q *queue) measure(in, out *os.File) int64 {
	poller, err := out.SyscallConn()
	if err != nil {
		return 0
	}
	before, sent, one := q.entered.Load(), false, make([]byte, 1)
	_ = poller.Read(func(uintptr) (done bool) { // a plain read would find the byte without waiting its turn
		if sent {
			return true
		}
		_, err = in.Write(one)
		sent = true
		return err != nil
	})
	ahead := q.entered.Load() - before
	if err == nil {
		_, _ = out.Read(one)
	}
	return ahead
}
