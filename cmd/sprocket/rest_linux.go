package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapCode drops the program's own code and constants from its resident set.
// Most of it is DuckDB, which an idle scheduler does not use. The pages stay in
// the system's cache, and come back when they are next touched.
func unmapCode() {
	program, _ := os.Executable()
	maps, _ := os.ReadFile("/proc/self/smaps") // without it, memory stays as it is
	var start, end uintptr
	var readOnly bool
	for line := range strings.Lines(string(maps)) {
		var from, to uintptr
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &from, &to, &access); err == nil {
			start, end, readOnly = from, to, !strings.Contains(access, "w") && strings.HasSuffix(line, " "+program+"\n")
		}
		// The loader writes to some pages before it makes them read-only. Those are anonymous.
		if readOnly && strings.Join(strings.Fields(line), " ") == "Anonymous: 0 kB" {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
