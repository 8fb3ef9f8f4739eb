package relocate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
)

// replaceable are the tables whose rows are no sign of the target's own work: each has
// one from the moment that it is made, or gets them from merely being asked a question.
var replaceable = []string{"alert_book", "catalog_state", "log_cursor", "state_writer", "query_log"}

// database is a SQLite file, and the MySQL database that gets its tables.
type database struct {
	setting  string // that names the target
	from, to *sqldb.DB
	moved    bool // the source is the target already
	tables   []string
	// want is the source's content, and differing the part of it that the target lacks.
	want, differing map[string]sqldb.Content
}

type databases []*database

// openDatabases returns what it has opened even if it fails.
func openDatabases(from, to config.Config) (all databases, _ error) {
	for _, part := range []databasePart{catalogPart, usersPart, statePart} {
		target, err := sqldb.Connect(part.in(to))
		if err != nil {
			return all, fmt.Errorf("%s: %w", part.setting, err)
		}
		source, err := sqldb.Connect(part.in(from))
		if err != nil {
			_ = target.Close()
			return all, err
		}
		all = append(all, &database{setting: part.setting, from: source, to: target, moved: source.MySQL()})
	}
	return all, nil
}

func (all databases) close() {
	for _, d := range all {
		_, _ = d.from.Close(), d.to.Close()
	}
}

func (all databases) compare(ctx context.Context, earlier *receipt) (err error) {
	var ours []string // several may share a target
	for _, d := range all {
		tables, err := d.from.Tables(ctx)
		if err != nil {
			return err
		}
		if ours = append(ours, tables...); !d.moved {
			d.tables = slices.DeleteFunc(tables, sqldb.IsBookkeeping)
		}
	}
	for _, d := range all {
		if d.want, err = d.from.Contents(ctx, d.tables); err != nil {
			return err
		}
		if err := d.compare(ctx, ours, earlier); err != nil {
			return fmt.Errorf("%s: %w", d.setting, err)
		}
	}
	return nil
}

func (d *database) compare(ctx context.Context, ours []string, earlier *receipt) error {
	present, err := d.to.Tables(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(present, func(table string) bool { return !slices.Contains(ours, table) }); i >= 0 {
		return fmt.Errorf("the database holds something else, such as table %s: name an empty one", present[i])
	}
	present = slices.DeleteFunc(present, func(table string) bool { return !slices.Contains(d.tables, table) })
	got, err := d.to.Contents(ctx, present)
	if err != nil {
		return err
	}
	d.differing = maps.Clone(d.want)
	for _, table := range present {
		switch content := got[table]; {
		case content == d.want[table]:
			delete(d.differing, table)
		case content.Rows > 0 && !slices.Contains(replaceable, table) && !slices.Contains(earlier.Tables[table], content):
			return fmt.Errorf("the database holds something else: table %s has rows that this home did not send; name an empty one", table)
		}
	}
	return nil
}

func (all databases) copy(ctx context.Context) error {
	for _, d := range all {
		if err := d.to.Replace(ctx, d.from, d.differing); err != nil {
			return fmt.Errorf("%s: %w", d.setting, err)
		}
	}
	return nil
}

func (all databases) checkUnchanged(ctx context.Context) error {
	for _, d := range all {
		if now, err := d.from.Contents(ctx, d.tables); err != nil {
			return err
		} else if !maps.Equal(now, d.want) {
			return errChanged
		}
	}
	return nil
}

func (all databases) count(result *Result) {
	for _, d := range all {
		for table, content := range d.want {
			result.Rows += content.Rows
			result.SentRows += d.differing[table].Rows
		}
	}
}
