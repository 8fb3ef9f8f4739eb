// Package shell runs commands so that no process of theirs outlives them, nor
// the program that started them.
//
// Each command leads a process group. A guardian, one small shell for the whole
// program, hears of each group through a pipe. However the program ends, the pipe
// closes and the guardian kills the groups that are left.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	program = "/bin/sh"
	// grace is how long a command has between SIGTERM and SIGKILL.
	grace = 5 * time.Second
	// linger is how long a process that has left the group may hold the output open.
	linger = time.Second
)

// announce goes before each command, on its first line. The command holds the
// pipe until it has spoken, so the guardian cannot miss it.
const announce = `echo + $$ >&3; exec 3>&-; `

const guardianScript = `trap '' HUP INT TERM
groups=' '
while read -r sign group; do
	case $sign$groups in
	+*) groups="$groups$group " ;;
	-*" $group "*) groups="${groups%% $group *} ${groups#* $group }" ;;
	esac
done
for group in $groups; do kill -s KILL -- "-$group"; done`

// Runner runs commands, any number at once.
type Runner struct {
	// Lock returns a locked file that tells others that this program lives. The
	// guardian keeps it open, so none acts on a death before the groups are gone.
	Lock func() *os.File

	mu   sync.Mutex
	pipe *os.File      // to the guardian
	gone chan struct{} // closed when it has ended
}

// Command is a script and its surroundings.
type Command struct {
	Script, Dir string
	// Env adds to this program's environment.
	Env []string
	// Stdout and Stderr are written to concurrently.
	Stdout, Stderr io.Writer
}

// Run runs a command, which is ended if the context is.
func (r *Runner) Run(ctx context.Context, c Command) error {
	guardian, err := r.guardian()
	if err != nil {
		return fmt.Errorf("start the guardian of commands: %w", err)
	}
	stdout, err := newRelay(c.Stdout)
	if err != nil {
		return err
	}
	defer stdout.close()
	stderr, err := newRelay(c.Stderr)
	if err != nil {
		return err
	}
	defer stderr.close()

	cmd := exec.CommandContext(ctx, program, "-c", announce+c.Script)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = c.Dir, stdout.in, stderr.in, []*os.File{guardian}
	cmd.Env = append(cmd.Environ(), c.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var asked time.Time
	cmd.WaitDelay, cmd.Cancel = grace, func() error {
		asked = time.Now()
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	err = cmd.Wait()
	group := cmd.Process.Pid
	// The shell dies at once, but what it started may be cleaning up.
	for time.Since(asked) < grace && syscall.Kill(-group, 0) == nil {
		time.Sleep(10 * time.Millisecond)
	}
	_ = syscall.Kill(-group, syscall.SIGKILL) // fails if none is left
	_, _ = fmt.Fprintln(guardian, "-", group) // fails if there is none to tell
	return err
}

// guardian returns the pipe to a living guardian.
func (r *Runner) guardian() (*os.File, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pipe != nil {
		select {
		case <-r.gone:
		default:
			return r.pipe, nil
		}
	}
	hears, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer hears.Close()
	cmd := exec.Command(program, "-c", guardianScript) //nolint:noctx // it must outlive every context
	cmd.Stdin, cmd.ExtraFiles, cmd.SysProcAttr = hears, []*os.File{r.Lock()}, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	gone := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the status of its last kill
		close(gone)
	}()
	r.pipe, r.gone = pipe, gone
	return pipe, nil
}

// Close dismisses the guardian.
func (r *Runner) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pipe == nil {
		return nil
	}
	err := r.pipe.Close()
	<-r.gone
	r.pipe = nil
	return err
}

// relay copies a pipe to a writer. With that of package exec, waiting for a
// command would also wait for whatever it left in the background.
type relay struct {
	in, out *os.File
	done    chan struct{}
}

func newRelay(to io.Writer) (*relay, error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r := &relay{in, out, make(chan struct{})}
	go func() {
		defer close(r.done)
		// Hiding the file's WriteTo keeps the buffer small.
		if _, err := io.CopyBuffer(to, struct{ io.Reader }{out}, make([]byte, 4096)); errors.Is(err, os.ErrDeadlineExceeded) {
			_, _ = to.Write(r.unread())
		}
	}()
	return r, nil
}

// unread returns what the pipe holds, without waiting. A relay that was itself
// held up past its deadline has yet to see the command's last words.
func (r *relay) unread() []byte {
	const largestPipe = 1 << 20
	text, n := make([]byte, largestPipe), 0
	if pipe, err := r.out.SyscallConn(); err == nil {
		_ = pipe.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), text) })
	}
	return text[:max(n, 0)]
}

func (r *relay) close() {
	_ = r.in.Close()
	_ = r.out.SetReadDeadline(time.Now().Add(linger))
	<-r.done
	_ = r.out.Close()
}
