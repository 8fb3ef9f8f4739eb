package main

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"path"
	"regexp"
	"strconv"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/internal/sqldb"
)

// A versioning finds the version of a file, apart from the code that reads it, and adds to it.
type versioning func(t *testing.T, path string, add int) (version int)

// inContent is for a version that an edit finds in a file's bytes.
func inContent(edit func(t *testing.T, content []byte, add int) (int, []byte)) versioning {
	return func(t *testing.T, path string, add int) int {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		version, content := edit(t, content, add)
		if add != 0 {
			require.NoError(t, os.WriteFile(path, content, 0o600))
		}
		return version
	}
}

// digitsIn edits what the first group of a pattern matches.
func digitsIn(pattern string) func(*testing.T, []byte, int) (int, []byte) {
	return func(t *testing.T, content []byte, add int) (int, []byte) {
		at := regexp.MustCompile(pattern).FindSubmatchIndex(content)
		require.NotNil(t, at, "there is no version in %.60q", content)
		version, err := strconv.Atoi(string(content[at[2]:at[3]]))
		require.NoError(t, err)
		return version, append(strconv.AppendInt(bytes.Clone(content[:at[2]]), int64(version+add), 10), content[at[3]:]...)
	}
}

func byteAt(offset int) func(*testing.T, []byte, int) (int, []byte) {
	return func(_ *testing.T, content []byte, add int) (int, []byte) {
		content[offset] += byte(add)
		return int(content[offset]) - add, content
	}
}

var (
	inJSON        = inContent(digitsIn(`"version": ?(\d+)`))
	inParquet     = inContent(digitsIn(`sprocket\.version\x18\x01(\d)`))
	inFirstByte   = inContent(byteAt(0))
	inSpoolHeader = inContent(byteAt(4))

	inFrames = inContent(func(t *testing.T, content []byte, add int) (version int, _ []byte) {
		const lengthAt, sumAt, headerSize = 8, 16, 20
		for rest := content; len(rest) >= headerSize && bytes.HasPrefix(rest, content[:4]); rest = rest[headerSize+binary.LittleEndian.Uint32(rest[lengthAt:]):] {
			version, _ = byteAt(4)(t, rest, add)
			binary.LittleEndian.PutUint32(rest[sumAt:], crc32.Checksum(rest[:sumAt], crc32.MakeTable(crc32.Castagnoli)))
		}
		return version, content
	})
	inPackedGob = inContent(func(t *testing.T, content []byte, add int) (int, []byte) {
		plain, err := io.ReadAll(s2.NewReader(bytes.NewReader(content)))
		require.NoError(t, err)
		version, plain := digitsIn(`(\d+)\.[0-9a-f]{8}`)(t, plain, add)
		var packed bytes.Buffer
		packer := s2.NewWriter(&packed)
		require.NoError(t, packer.EncodeBuffer(plain))
		require.NoError(t, packer.Close())
		return version, packed.Bytes()
	})
	inBeacon = inContent(func(t *testing.T, content []byte, add int) (int, []byte) {
		route, token := path.Split(string(content))
		start, err := base64.RawURLEncoding.DecodeString(token[:4])
		require.NoError(t, err)
		version, start := byteAt(0)(t, start, add)
		return version, []byte(route + base64.RawURLEncoding.EncodeToString(start) + token[4:])
	})
)

// inDatabase is for a version that one statement adds to, and another selects.
func inDatabase(raise, query string) versioning {
	return func(t *testing.T, path string, add int) (version int) {
		db, err := sqldb.Connect(sqldb.Source{File: path})
		require.NoError(t, err)
		defer db.Close()
		require.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&version))
		if add != 0 {
			_, err = db.ExecContext(t.Context(), raise, version+add)
			require.NoError(t, err)
		}
		return version
	}
}

func inMigrations(schema string) versioning {
	return inDatabase("INSERT INTO "+schema+"_migrations (version_id, is_applied) VALUES (?, 1)", "SELECT max(version_id) FROM "+schema+"_migrations")
}
