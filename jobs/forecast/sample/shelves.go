package sample

import "context"

// Shelves tells the series and genre of those of some videos that it knows. An id may be repeated.
type Shelves func(ctx context.Context, videos []int64, tell func(video int64, series, genre string)) error

// shelf is the hashes of a video's series and genre.
type shelf struct{ series, genre uint64 }

// viewing is a request that waits for its video's shelf.
type viewing struct {
	ticket ticket
	video  int64
}

// mostWaiting is how many requests wait before their videos are asked about together.
const mostWaiting = 1 << 16

// shelve puts a ticket in the strata of its video. A catalog may have far more videos than a day's
// requests, so only those that are watched are asked about. The order of tickets does not matter.
func (d *drawing) shelve(ctx context.Context, v viewing) {
	if on, known := d.shelves[v.video]; known {
		d.lottery.stratify(v.ticket, seriesField, on.series)
		d.lottery.stratify(v.ticket, genreField, on.genre)
	} else if d.waiting = append(d.waiting, v); len(d.waiting) == mostWaiting {
		d.shelveWaiting(ctx)
	}
}

func (d *drawing) shelveWaiting(ctx context.Context) {
	videos, none := make([]int64, len(d.waiting)), d.hash(nil)
	for i, v := range d.waiting {
		videos[i], d.shelves[v.video] = v.video, shelf{none, none}
	}
	if d.err == nil {
		d.err = d.Shelves(ctx, videos, func(video int64, series, genre string) {
			d.shelves[video] = shelf{d.hash([]byte(series)), d.hash([]byte(genre))}
		})
	}
	for _, v := range d.waiting {
		d.shelve(ctx, v)
	}
	d.waiting = d.waiting[:0]
}
