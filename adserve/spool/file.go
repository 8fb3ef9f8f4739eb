package spool

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"golang.org/x/sys/unix"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

const (
	nameLayout = "20060102T150405.000-"
	extension  = ".spool"
	magic      = "\xfeSPL"
	version    = 1
	fileSize   = 4 << 20

	// Offsets in a file's header.
	versionAt  = 4
	saltAt     = 8
	headerSize = 12

	entryHeaderSize = 8
	maxEntry        = 32 << 10 // room for the longest query and the longest pod
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// file is one of a log's files while it is mapped.
type file struct {
	handle       *os.File
	mapped       []byte
	salt         uint32
	used, synced int
}

var zeros [64 << 10]byte

// Begun returns when a log's file was made, which is before any of its records.
func Begun(path string) (time.Time, error) {
	name := filepath.Base(path)
	return time.Parse(nameLayout, name[:min(len(name), len(nameLayout))])
}

// createFile writes a whole file before mapping it, so that a full disk is an
// error now rather than a fault at some later store into memory.
func createFile(dir, run string) (_ *file, err error) {
	name := time.Now().UTC().Format(nameLayout) + run + "-" + rand.Text()[:8] + extension
	handle, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, handle.Close(), os.Remove(handle.Name()))
		}
	}()
	header := [headerSize]byte{versionAt: version}
	copy(header[:], magic)
	rand.Read(header[saltAt:])
	_, err = handle.Write(header[:])
	for at := headerSize; at < fileSize && err == nil; at += len(zeros) - at%len(zeros) {
		_, err = handle.Write(zeros[at%len(zeros):])
	}
	if err != nil {
		return nil, err
	}
	if err := errors.Join(handle.Sync(), store.SyncDir(dir)); err != nil {
		return nil, err
	}
	mapped, err := unix.Mmap(int(handle.Fd()), 0, fileSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", handle.Name(), err)
	}
	return &file{handle: handle, mapped: mapped, salt: binary.LittleEndian.Uint32(header[saltAt:]), used: headerSize, synced: headerSize}, nil
}

func (f *file) empty() bool { return f.used == headerSize }

func (f *file) fits(entry []byte) bool { return f.used+entryHeaderSize+len(entry) <= len(f.mapped) }

// append fails if the system cannot back a page after all, as a full
// copy-on-write file system or a failing disk cannot.
func (f *file) append(entry []byte) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("write %s: %v", f.handle.Name(), fault)
		}
	}()
	free := f.mapped[f.used:]
	binary.LittleEndian.PutUint32(free, uint32(len(entry)))
	binary.LittleEndian.PutUint32(free[4:], crc32.Update(f.salt, castagnoli, entry))
	f.used += entryHeaderSize + copy(free[entryHeaderSize:], entry)
	return nil
}

// sync makes the first so many bytes survive a power cut.
func (f *file) sync(used int) error {
	if used == f.synced {
		return nil
	}
	from := f.synced - f.synced%os.Getpagesize()
	if err := unix.Msync(f.mapped[from:used], unix.MS_SYNC); err != nil {
		return fmt.Errorf("sync %s: %w", f.handle.Name(), err)
	}
	f.synced = used
	return nil
}

// close gives back the room that was not used.
func (f *file) close() error {
	return errors.Join(f.sync(f.used), unix.Munmap(f.mapped), f.handle.Truncate(int64(f.used)), f.handle.Close())
}

// readEntries visits the whole entries in a file's content, and counts the bytes
// other than zeros that it passed over. It looks beyond them, since pages reach
// a disk in any order. The salt keeps a user's text from passing for an entry.
func readEntries(content []byte, visit func(entry []byte) error) (damaged int, err error) {
	switch {
	case len(bytes.TrimLeft(content, "\x00")) == 0 || len(content) < headerSize: // cut off as it was made
		return 0, nil
	case string(content[:versionAt]) != magic:
		return 0, errors.New("it does not start as a server's log does")
	case binary.LittleEndian.Uint32(content[versionAt:]) > version:
		return 0, frame.ErrNewer
	}
	salt := binary.LittleEndian.Uint32(content[saltAt:])
	for rest := content[headerSize:]; len(rest) > 0; {
		if entry := firstEntry(rest, salt); entry != nil {
			if err := visit(entry); err != nil {
				return damaged, err
			}
			rest = rest[entryHeaderSize+len(entry):]
			continue
		}
		if rest[0] != 0 {
			damaged++
		}
		rest = rest[1:]
	}
	return damaged, nil
}

func firstEntry(rest []byte, salt uint32) []byte {
	if len(rest) < entryHeaderSize {
		return nil
	}
	size, entry := binary.LittleEndian.Uint32(rest), rest[entryHeaderSize:]
	if size == 0 || size > uint32(min(maxEntry, len(entry))) ||
		crc32.Update(salt, castagnoli, entry[:size]) != binary.LittleEndian.Uint32(rest[4:]) {
		return nil
	}
	return entry[:size]
}
