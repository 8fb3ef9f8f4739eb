package catalog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/sprocket/formats/sheet"
)

// file is a file to import, and the table that it holds.
type file struct {
	path  string
	table *table
	info  os.FileInfo
}

// fileSet is what an import's paths come to.
type fileSet struct {
	files   []*file
	skipped []string // lay in a folder, and hold no table
}

var extensionPattern = regexp.MustCompile(`(?i)(\.csv|\.tsv|\.txt)+(\.gz)?$`)

func findFiles(paths []string) (fileSet, error) {
	var set fileSet
	var faults []error
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.IsDir():
			err = set.addFolder(path)
		default:
			err = set.addFile(path, info)
		}
		faults = append(faults, err)
	}
	return set, errors.Join(faults...)
}

// addFile adds a file whose name starts with a table's, as "videos (2).csv" does.
func (s *fileSet) addFile(path string, info os.FileInfo) error {
	name := sheet.Fold(info.Name())
	at := slices.IndexFunc(tables, func(t *table) bool { return strings.HasPrefix(name, t.name.stem()) })
	switch {
	case at < 0:
		_, err := ParseTable(extensionPattern.ReplaceAllString(info.Name(), ""))
		return fmt.Errorf("%s: a file is named after its table, and %w", path, err)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	case !slices.ContainsFunc(s.files, func(f *file) bool { return os.SameFile(f.info, info) }):
		s.files = append(s.files, &file{path, tables[at], info})
	}
	return nil
}

// addFolder adds the files named exactly after a table. Another file with a
// table's columns could be misspelt or an old copy, so it is an error.
func (s *fileSet) addFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var outcomes []error
	for _, entry := range entries {
		if entry.IsDir() || strings.ContainsAny(entry.Name()[:1], ".~") { // hidden, or an editor's
			continue
		}
		path := filepath.Join(dir, entry.Name())
		name := extensionPattern.ReplaceAllString(entry.Name(), "")
		if _, err := ParseTable(name); err == nil {
			info, err := os.Stat(path)
			if err == nil {
				err = s.addFile(path, info)
			}
			outcomes = append(outcomes, err)
		} else if name != entry.Name() && entry.Type().IsRegular() && holdsTable(path) {
			outcomes = append(outcomes, fmt.Errorf("%s has a table's columns but not its name: rename it, or move it out of the folder", path))
		} else {
			s.skipped = append(s.skipped, path)
		}
	}
	if len(outcomes) == 0 {
		return fmt.Errorf("%s holds no catalog file, such as networks.csv", dir)
	}
	return errors.Join(outcomes...)
}

func holdsTable(path string) bool {
	return slices.ContainsFunc(tables, func(t *table) bool {
		return (&file{path: path, table: t}).read(func(*sheet.Reader) error { return nil }) == nil
	})
}

// read opens the file, finds its table's columns, and calls fn.
func (f *file) read(fn func(*sheet.Reader) error) error {
	source, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer source.Close()
	columns := make([]sheet.Column, len(f.table.columns))
	for i, c := range f.table.columns {
		columns[i] = sheet.Column{Name: c.name, Required: !c.optional}
	}
	reader, err := sheet.NewReader(source, f.path, columns)
	if err != nil {
		return err
	}
	return fn(reader)
}
