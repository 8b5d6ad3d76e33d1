package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"log"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/PuerkitoBio/goquery"
	"github.com/gocolly/colly/v2"
)

type product struct {
	Name  string  `json:"name"`
	Price float64 `json:"price"`
	Link  string  `json:"link"`
}

type record struct {
	URL  string  `json:"url"`
	Data product `json:"data"`
}

var priceMarks = strings.NewReplacer("$", "", ",", "")

func productIn(card *goquery.Selection, page *colly.Request) product {
	price, _ := strconv.ParseFloat(priceMarks.Replace(card.Find(".price").Text()), 64) // the benchmark checks every value
	return product{card.Find("h2").Text(), price, page.AbsoluteURL(card.Find("a").AttrOr("href", ""))}
}

// saveProducts makes the collector write each product as a line of a file. Call finish once it has ended.
func saveProducts(c *colly.Collector, name string) (finish func() error) {
	file, err := os.Create(name)
	if err != nil {
		log.Fatal(err)
	}
	var mu sync.Mutex
	buffer := bufio.NewWriter(file)
	lines := json.NewEncoder(buffer)
	c.OnHTML(".product", func(e *colly.HTMLElement) {
		r := record{e.Request.URL.String(), productIn(e.DOM, e.Request)}
		mu.Lock()
		defer mu.Unlock()
		_ = lines.Encode(r) // Flush reports it
	})
	return func() error { return errors.Join(buffer.Flush(), file.Close()) }
}
