package arena

import "golang.org/x/sys/unix"

func preferHugePages(block []byte) {
	_ = unix.Madvise(block, unix.MADV_HUGEPAGE) // a kernel without them is only slower
}
