package lab

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Process is a server that the lab started.
type Process struct {
	command *exec.Cmd
	logPath string
	exited  chan struct{}
}

// StartProcess starts a command with its output in the file logPath, which it overwrites.
func StartProcess(command *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &Process{command: command, logPath: logPath, exited: make(chan struct{})}
	go func() {
		_ = command.Wait() // ExitCode has the outcome
		close(p.exited)
	}()
	return p, nil
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.command.Process.Pid }

// Log returns what the process has written so far.
func (p *Process) Log() []byte {
	log, _ := os.ReadFile(p.logPath) // StartProcess made the file
	return log
}

// Await waits until ready reports true. If the process ends first or takes minutes, it gives the log's end.
func (p *Process) Await(ready func() bool) error {
	giveUp := time.After(6 * time.Minute)
	for !ready() {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-p.exited:
		case <-giveUp:
			p.Kill()
		}
		log := p.Log()
		return fmt.Errorf("%s did not become ready:\n%s", p.command.Path, log[max(0, len(log)-3000):])
	}
	return nil
}

// AwaitLog waits until the process has written text.
func (p *Process) AwaitLog(text string) error {
	return p.Await(func() bool { return bytes.Contains(p.Log(), []byte(text)) })
}

// Stop asks the process to end, kills it if it does not, and returns its exit code.
func (p *Process) Stop() int {
	_ = p.command.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	select {
	case <-p.exited:
	case <-time.After(20 * time.Second):
		p.Kill()
	}
	return p.command.ProcessState.ExitCode()
}

// Kill ends the process at once.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // fails only if it has ended
	<-p.exited
}

// FreePort returns a loopback port that nothing listens on.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
