package proxy

import (
	"errors"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/term"
)

// signalledBase plus a signal's number is the code that shells give a command which it ended.
const signalledBase = 128

var (
	proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"}
	// trustVariables each name a file of certificates, to OpenSSL and Go, requests, curl, Node, Deno, git and AWS's clients.
	trustVariables = []string{
		"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "DENO_CERT", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE",
	}
	// systemBundles are where Debian, Fedora, openSUSE, and macOS with the BSDs keep the usual authorities.
	systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
)

// RunCommand runs cmd as a client of the proxy at address, and returns its exit code.
func RunCommand(cmd *exec.Cmd, address *url.URL, a *Authority) (code int, err error) {
	bundle, err := writeBundle(a)
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.Remove(bundle) }()
	cmd.Env = append(cmd.Environ(), environment(address, bundle)...)

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer close(signals)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go passOn(signals, cmd.Process)
	err = cmd.Wait()
	ended, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		return 0, err
	}
	if status, ok := ended.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalledBase + int(status.Signal()), nil
	}
	return ended.ExitCode(), nil
}

// passOn leaves it to the command what a signal means. A terminal has sent it Ctrl-C already, and
// many programs take a second one as an order to stop without saving.
func passOn(signals <-chan os.Signal, to *os.Process) {
	atTerminal := term.IsTerminal(int(os.Stdin.Fd())) || term.IsTerminal(int(os.Stderr.Fd()))
	for s := range signals {
		if s != os.Interrupt || !atTerminal {
			_ = to.Signal(s) // it may have ended
		}
	}
}

// environment empties NO_PROXY. What that held was about the user's own proxy, which heed now calls
// for the command, and a host in it would escape every limit.
func environment(address *url.URL, bundle string) []string {
	env := []string{"NO_PROXY=", "no_proxy=", "NODE_USE_ENV_PROXY=1"}
	for _, name := range proxyVariables {
		env = append(env, name+"="+address.String())
	}
	for _, name := range trustVariables {
		env = append(env, name+"="+bundle)
	}
	return env
}

// writeBundle writes the authority's certificate and the usual ones, which the command still needs for
// what does not go through a proxy, such as a database.
func writeBundle(a *Authority) (path string, err error) {
	text := a.Certificate()
	for _, usual := range append([]string{os.Getenv("SSL_CERT_FILE")}, systemBundles...) {
		if certificates, err := os.ReadFile(usual); err == nil {
			text = append(text, certificates...)
			break
		}
	}
	file, err := os.CreateTemp("", "heed-proxy-*.pem")
	if err != nil {
		return "", err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
