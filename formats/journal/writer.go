package journal

import "example.com/sprocket/formats/adlog"

// writerMemory is what a writer's unsealed blocks may hold together.
const writerMemory = 64 << 20

// Writer sorts records into blocks by request hour, for one goroutine.
type Writer struct {
	batch    *Batch
	builders map[adlog.Hour]*adlog.Builder
	encoder  adlog.Encoder

	// The builder last used is kept out of memory's count, as it is growing.
	hour    adlog.Hour
	current *adlog.Builder
	memory  int
}

// NewWriter returns a writer into the batch. Several may be used at once.
func (b *Batch) NewWriter() *Writer {
	return &Writer{batch: b, builders: map[adlog.Hour]*adlog.Builder{}}
}

// Add copies a record.
func (w *Writer) Add(record *adlog.Record) error {
	if hour := record.Context.RequestTime.Hour(); w.current == nil || hour != w.hour {
		if err := w.turnTo(hour); err != nil {
			return err
		}
	}
	if w.current.Add(record); w.current.Full() {
		return w.seal(w.hour, w.current)
	}
	return nil
}

func (w *Writer) turnTo(hour adlog.Hour) error {
	if w.current != nil {
		w.memory += w.current.Memory()
	}
	if w.memory > writerMemory {
		if err := w.Flush(); err != nil {
			return err
		}
	}
	if w.builders[hour] == nil {
		w.builders[hour] = new(adlog.Builder)
	}
	w.hour, w.current = hour, w.builders[hour]
	w.memory -= w.current.Memory()
	return nil
}

// Cut ends the present blocks early and keeps their buffers, for a caller that
// must hold little memory and never work for long at a stretch.
func (w *Writer) Cut() error {
	for hour, builder := range w.builders {
		if err := w.seal(hour, builder); err != nil {
			return err
		}
	}
	return nil
}

// Flush hands all that has been added to the batch.
func (w *Writer) Flush() error {
	if err := w.Cut(); err != nil {
		return err
	}
	clear(w.builders)
	w.current, w.memory = nil, 0
	return nil
}

func (w *Writer) seal(hour adlog.Hour, builder *adlog.Builder) error {
	counts := builder.Counts()
	if counts.Records == 0 {
		return nil
	}
	block, err := w.encoder.Seal(builder)
	if err != nil {
		return err
	}
	return w.batch.add(hour, block, counts)
}
