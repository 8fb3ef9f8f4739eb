// Package fleet is how ad servers tell each other, and anyone else, how they
// are doing. They never talk: each leaves files in the store.
//
// A [Board] holds the latest post of each poster on one topic. A [Tally] is the
// counts that pacing needs, and [Settled] is the warehouse's word on them.
package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
)

// ID names a poster. It has no slash.
type ID string

var unsafeInKey = regexp.MustCompile(`[^\w.-]`)

// NewID names one run of a server, as NAME@HOST~RANDOM. No other run has it,
// even on a machine cloned from this one.
func NewID(name string) ID {
	return ID(name + "@" + ThisHost() + "~" + strings.ToLower(rand.Text()[:10]))
}

// ThisHost returns this machine's name as an [ID] has it.
func ThisHost() string { return unsafeInKey.ReplaceAllString(config.Hostname(), "-") }

// Host returns the name of the poster's machine.
func (id ID) Host() string {
	_, host, _ := strings.Cut(id.Server(), "@")
	return host
}

// Server returns NAME@HOST, which all runs of a server share.
func (id ID) Server() string {
	server, _, _ := strings.Cut(string(id), "~")
	return server
}

// Post is what a poster last said.
type Post struct {
	From ID
	// Number rises with each of the poster's posts.
	Number int64
	// Written is by the store's clock.
	Written time.Time
	// Data is shared with later reads, and must not be changed.
	Data []byte
}

// parallelReads hides the latency of a remote store.
const parallelReads = 16

// Board is one topic's posts, at fleet/TOPIC/ID.NUMBER. Posting costs a write
// and a deletion; reading, one listing and a read of each post that is new to
// this Board. It is for one goroutine.
type Board struct {
	files  store.Store
	folder string
	// posted keeps a poster's last two numbers, so that a listing which races
	// with a post still finds one.
	posted map[ID][2]int64
	read   map[ID]Post
}

// NewBoard opens a topic.
func NewBoard(files store.Store, topic string) *Board {
	return &Board{files: files, folder: "fleet/" + topic, posted: map[ID][2]int64{}}
}

func (b *Board) key(from ID, number int64) string {
	return fmt.Sprintf("%s/%s.%d", b.folder, from, number)
}

// Post replaces what a poster said before.
func (b *Board) Post(ctx context.Context, from ID, data []byte) error {
	last := b.posted[from]
	number := max(time.Now().UnixMicro(), last[0]+1, b.read[from].Number+1) // the last may be by a clock that was ahead
	if err := store.Put(ctx, b.files, b.key(from, number), data); err != nil {
		return err
	}
	b.posted[from] = [2]int64{number, last[0]}
	if last[1] == 0 {
		return nil
	}
	return b.files.Delete(ctx, b.key(from, last[1]))
}

// PostJSON is [Board.Post] of a value as JSON.
func (b *Board) PostJSON(ctx context.Context, from ID, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return b.Post(ctx, from, text)
}

// Read returns each poster's latest post, by ID. Those of posters that have
// died stay until they are withdrawn or collected.
func (b *Board) Read(ctx context.Context) ([]Post, error) {
	for {
		posts, err := b.List(ctx)
		if err != nil {
			return nil, err
		}
		if err = b.fetch(ctx, posts); !errors.Is(err, fs.ErrNotExist) { // else replaced or withdrawn since the listing
			return posts, err
		}
	}
}

// List is [Board.Read] without the posts' data, for the cost of the listing.
func (b *Board) List(ctx context.Context) ([]Post, error) {
	latest := map[ID]Post{}
	for info, err := range b.files.List(ctx, b.folder) {
		if err != nil {
			return nil, err
		}
		if post, whole := parseKey(info); whole && post.Number > latest[post.From].Number {
			latest[post.From] = post
		}
	}
	return slices.SortedFunc(maps.Values(latest), func(x, y Post) int { return cmp.Compare(x.From, y.From) }), nil
}

// parseKey reports false for the remains of a write.
func parseKey(info store.Info) (_ Post, whole bool) {
	name := path.Base(info.Key)
	suffix := path.Ext(name)
	number, err := strconv.ParseInt(strings.TrimPrefix(suffix, "."), 10, 64)
	return Post{From: ID(strings.TrimSuffix(name, suffix)), Number: number, Written: info.Written}, err == nil
}

// fetch fills in the posts' data, and remembers what it got even if it fails.
func (b *Board) fetch(ctx context.Context, posts []Post) error {
	var mu sync.Mutex
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	known := b.read
	b.read = make(map[ID]Post, len(posts))
	for i := range posts {
		post := &posts[i]
		reads.Go(func() (err error) {
			if old := known[post.From]; old.Number == post.Number {
				post.Data = old.Data
			} else if post.Data, err = store.Get(ctx, b.files, b.key(post.From, post.Number)); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			b.read[post.From] = *post
			return nil
		})
	}
	return reads.Wait()
}

// Withdraw deletes all that some posters have said.
func (b *Board) Withdraw(ctx context.Context, from ...ID) error {
	if len(from) == 0 {
		return nil
	}
	for _, id := range from {
		delete(b.posted, id)
	}
	return b.remove(ctx, func(post Post) bool { return slices.Contains(from, post.From) })
}

// DropEarlier deletes what a poster said before its last post through this Board,
// such as in an earlier run. Unlike a withdrawal, it never takes the poster off the board.
func (b *Board) DropEarlier(ctx context.Context, from ID) error {
	return b.remove(ctx, func(post Post) bool { return post.From == from && post.Number < b.posted[from][0] })
}

// Collect deletes what was written before a time.
func (b *Board) Collect(ctx context.Context, before time.Time) error {
	return b.remove(ctx, func(post Post) bool { return post.Written.Before(before) })
}

func (b *Board) remove(ctx context.Context, unwanted func(Post) bool) error {
	var keys []string
	for info, err := range b.files.List(ctx, b.folder) {
		if err != nil {
			return err
		}
		if post, _ := parseKey(info); unwanted(post) {
			keys = append(keys, info.Key)
		}
	}
	slices.Sort(keys) // oldest first, or a reader could see a poster go back in time
	for _, key := range keys {
		if err := b.files.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}
