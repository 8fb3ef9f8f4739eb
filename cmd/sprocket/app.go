package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/query"
)

// app is what every command shares: the home, and the parts opened in it.
type app struct {
	homeDir string
	config  config.Config
	files   store.Store
	node    *node.Node
	opened  []io.Closer
}

// createHome opens the home for a command that stores something.
func (a *app) createHome() error {
	// Closed to other users: it holds the viewer key and every network's money.
	if err := os.MkdirAll(a.homeDir, 0o750); err != nil {
		return err
	}
	return a.openHome()
}

// openHome opens the home for a command that only reads.
func (a *app) openHome() error {
	if err := a.readSettings(); err != nil {
		return err
	}
	a.node = node.New(a.config, a.files)
	a.node.Behind = func(why error) { fmt.Fprintf(os.Stderr, "sprocket: warning: %v\n", why) }
	// The file holds absolute paths, and the home may have moved. No command needs the file itself.
	if err := query.RefreshFile(context.Background(), a.node); err != nil {
		fmt.Fprintf(os.Stderr, "sprocket: warning: %v\n", err)
	}
	return nil
}

// readSettings is openHome for a command that has nothing to do with the warehouse. It asks nothing of the store.
func (a *app) readSettings() (err error) {
	if _, err := os.Stat(a.homeDir); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no home at %s: name one with --home, or make one with 'sprocket catalog import' or 'sprocket demo'", a.homeDir)
	}
	if a.config, err = config.Load(a.homeDir); err != nil {
		return err
	}
	a.files, err = store.Open(a.config)
	return err
}

// openOnce returns the app's part of a type, and opens it if there is none yet. The app closes it.
func openOnce[T io.Closer](a *app, open func() (T, error)) (T, error) {
	for _, part := range a.opened {
		if known, ok := part.(T); ok {
			return known, nil
		}
	}
	part, err := open()
	if err == nil {
		a.opened = append(a.opened, part)
	}
	return part, err
}

func (a *app) close() (err error) {
	for _, part := range slices.Backward(a.opened) {
		err = errors.Join(err, part.Close())
	}
	return err
}

func newLog(to io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(to, nil)) }
