package query

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/table"
)

// omittable holds, for each table that networks may see, the columns of the
// dimensions that they may omit.
var omittable = []struct {
	table   string
	columns map[ad.Dimensions]string
}{
	{"delivery", map[ad.Dimensions]string{
		ad.VideoDimension: videoColumns, ad.CreativeDimension: "creative_id creative", ad.CountryDimension: "country", ad.DeviceDimension: "device",
	}},
	{"delivery_hourly", nil},
	{"inventory", map[ad.Dimensions]string{ad.VideoDimension: videoColumns, ad.CountryDimension: "country", ad.DeviceDimension: "device"}},
	{"long_tail", nil},
}

const videoColumns = "video_id video video_key series genre"

// NetworkTables returns those that [Session.WriteNetwork] writes.
func NetworkTables() (names []string) {
	for _, t := range omittable {
		names = append(names, t.table)
	}
	return names
}

// WriteNetwork writes a DuckDB file with one network's rows of some dates, in
// tables that stand alone. It hides what the network omits now, though its
// history may be yet to be restated. Afterwards the session names only those rows' videos.
func (s *Session) WriteNetwork(ctx context.Context, out io.Writer, network int64, omit ad.Dimensions, from, to table.Date) error {
	var script strings.Builder
	own := fmt.Sprintf("network_id = %d AND date BETWEEN '%s' AND '%s'", network, from, to)
	// Each table, and the search for its videos, would otherwise group the names of all videos, of every network.
	fmt.Fprintf(&script, `ALTER VIEW files.video_names RENAME TO all_video_names;
		CREATE VIEW files.video_names AS FROM files.all_video_names WHERE false;
		CREATE TABLE files.watched AS FROM files.all_video_names WHERE id IN (
			SELECT video_id FROM delivery WHERE %s UNION SELECT video_id FROM inventory WHERE %[1]s UNION SELECT video_id FROM long_tail WHERE %[1]s);
		CREATE OR REPLACE VIEW files.video_names AS FROM files.watched;`, own)
	for _, t := range omittable {
		columns, rows := []string{"network_id AS network_id"}, own
		for dimension, names := range t.columns {
			for name := range strings.FieldsSeq(names) {
				if omit.Has(dimension) {
					columns = append(columns, fmt.Sprintf("if(false, %s, NULL) AS %[1]s", name))
				}
			}
		}
		if t.table == "long_tail" && omit.Has(ad.VideoDimension) {
			rows = "false"
		}
		fmt.Fprintf(&script, "CREATE TABLE download.%s AS SELECT * REPLACE (%s) FROM %[1]s WHERE %[3]s;\n", t.table, strings.Join(columns, ", "), rows)
	}
	return s.database.copyOut(out, ".duckdb", func(path string) error {
		if _, err := s.conn.ExecContext(ctx, fmt.Sprintf("ATTACH %s AS download (%s)", Literal(path), portableFile)); err != nil {
			return err
		}
		_, err := s.conn.ExecContext(ctx, script.String()+"CHECKPOINT download")
		_, detachErr := s.conn.ExecContext(context.WithoutCancel(ctx), "DETACH download")
		return errors.Join(err, detachErr)
	})
}
