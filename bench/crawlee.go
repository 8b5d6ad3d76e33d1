package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

func crawlee(l *lab, _ *site, c course) (lap, error) {
	script, err := l.installCrawlee()
	if err != nil {
		return lap{}, err
	}
	args := []string{script, "--list", listFile, "--parallel", strconv.Itoa(c.inFlight)}
	if c.extract {
		p, err := l.run("node", append(args, "--records", peerRecords)...)
		if err != nil {
			return lap{}, err
		}
		return c.lapOf(p), checkProducts(l.path(peerRecords), c.n)
	}
	p, h, err := l.runPeer(c.size, "node", append(args, "--out", outDir)...)
	if err != nil {
		return lap{}, err
	}
	return c.lapOf(p), h.whole(c.n)
}

// installCrawlee copies the peer beside the others and installs its packages there, once.
func (l *lab) installCrawlee() (script string, err error) {
	dir := filepath.Join(l.peers, "crawlee")
	script = filepath.Join(dir, "crawl.js")
	if _, err := os.Stat(script); err == nil {
		return script, nil
	}
	if err := os.CopyFS(dir, os.DirFS("peers/crawlee")); err != nil {
		return "", err
	}
	out, err := exec.CommandContext(l.ctx, "npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("installing Crawlee: %w\n%s", err, out)
	}
	return script, nil
}
