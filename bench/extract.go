package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// productsOnAPage is how many records each page of the extraction benchmark has.
const productsOnAPage = 20

// productRules is for heed what the peers have as code.
const productRules = `expect: {records: {css: .product}}, ` +
	`extract: {name: {css: h2}, price: {css: .price, as: number}, link: {css: a, attr: href, as: url}}`

// shelf is a page of exactly size bytes: products, and the reviews that a parser must also read.
func shelf(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	page := []byte(pageStart)
	for i := range productsOnAPage {
		page = fmt.Appendf(page, `<div class="product"><a href="/item/%d"><h2>Item %d</h2></a><span class="price">$1,%03d.50</span><p>%s</p></div>`,
			i, i, i, strings.Repeat("A <b>plain</b> product, in stock, and sent within two days. ", 10))
	}
	for len(page) < size-500 {
		page = fmt.Appendf(page, `<div class="review"><a href="/reader/%x">Reader %d</a><p>It came on time, as order %x, and does what its page says.</p></div>`+"\n",
			random.Uint64(), random.IntN(1e6), random.Uint64())
	}
	return endAt(page, size)
}

func extraction(l *lab) error {
	shelves, err := l.realisticPages(realisticHosts, shelf)
	if err != nil {
		return err
	}
	s, err := l.raceAll(course{pages: shelves, hosts: realisticHosts, n: l.size(5000, 100), inFlight: 8 * realisticHosts, extract: true})
	if err != nil {
		return err
	}
	l.compare("heed against Scrapy", s.heed.pace, s.scrapy.pace, 4)
	return nil
}

// peerRecords is the file that a peer writes its records to.
const peerRecords = "records.jsonl"

func collyExtracting(l *lab, c course) (lap, error) {
	p, err := l.run(filepath.Join(l.peers, "colly"), "-parallel", "8", "-list", listFile, "-records", peerRecords)
	if err != nil {
		return lap{}, err
	}
	return c.lapOf(p), checkProducts(l.path(peerRecords), c.n)
}

func scrapyExtracting(l *lab, c course) (lap, error) {
	spider, err := filepath.Abs("peers/scrapy/products.py")
	if err != nil {
		return lap{}, err
	}
	p, err := l.run("scrapy", "runspider", spider, "-a", "urls="+listFile, "-o", peerRecords,
		"-s", "CONCURRENT_REQUESTS="+strconv.Itoa(c.inFlight), "-s", "CONCURRENT_REQUESTS_PER_DOMAIN=8")
	if err != nil {
		return lap{}, err
	}
	return c.lapOf(p), checkProducts(l.path(peerRecords), c.n)
}

type product struct {
	Name, Link string
	Price      float64
}

// checkProducts fails unless a file has every product of n pages, with the right values under "data".
func checkProducts(name string, n int) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	found := 0
	for lines := json.NewDecoder(file); lines.More(); found++ {
		var record struct{ Data product }
		if err := lines.Decode(&record); err != nil {
			return err
		}
		p, number := record.Data, strconv.Itoa(int(record.Data.Price)-1000)
		if p.Name != "Item "+number || !strings.HasPrefix(p.Link, "https://") || !strings.HasSuffix(p.Link, "/item/"+number) {
			return fmt.Errorf("%s has the wrong product %+v", name, p)
		}
	}
	if found != n*productsOnAPage {
		return fmt.Errorf("%s has %d of %d products", name, found, n*productsOnAPage)
	}
	return nil
}
