package dag

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxFileSize is far beyond any DAG, and keeps a stray file out of memory.
const maxFileSize = 1 << 20

// Folder is a folder of DAG files. One that is missing is empty.
type Folder string

// files lists the DAG files, leaving out the hidden ones that editors keep.
func (f Folder) files() (paths []string, _ error) {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if extension := strings.ToLower(filepath.Ext(name)); (extension == ".yaml" || extension == ".yml") && name[0] != '.' {
			paths = append(paths, filepath.Join(string(f), name))
		}
	}
	return paths, err
}

// Stamp returns a text that changes when the files do, without reading them.
func (f Folder) Stamp() string {
	paths, err := f.files()
	stamp := fmt.Append(nil, err)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			stamp = fmt.Appendln(stamp, info.Name(), info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
	}
	return string(stamp)
}

// Read parses every file. None may take the name of a built-in DAG: the faults of
// one that tries are under its file's name.
func (f Folder) Read(builtIn []*DAG) (dags []*DAG, _ Faults, _ error) {
	paths, err := f.files()
	faults, files := Faults{}, map[string]string{}
	for _, path := range paths {
		name, top := nameOf(path), Place{path, 1}
		if slices.ContainsFunc(builtIn, func(d *DAG) bool { return d.Name == name }) {
			faults.Add(filepath.Base(path), top.Errorf("%s is the name of a built-in DAG: rename the file", name))
		} else if other, taken := files[name]; taken {
			faults.Add(name, top.Errorf("%s defines %s too: remove one", filepath.Base(other), name))
		} else if d, err := readFile(path); err != nil {
			faults.Add(name, err)
		} else {
			dags = append(dags, d)
		}
		files[name] = path
	}
	return dags, faults, err
}

func readFile(path string) (*DAG, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		return nil, Place{path, 1}.Errorf("a DAG is a plain file of at most 1 MiB")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}
