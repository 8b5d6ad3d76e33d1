// Command bare fetches a list with net/http and keeps nothing: the most that a
// machine can do. It fails unless every answer is a 200 of the expected size.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
)

func main() {
	list := flag.String("list", "", "a file of URLs")
	parallel := flag.Int("parallel", 100, "requests in flight")
	size := flag.Int64("size", 0, "the size of every page")
	flag.Parse()
	text, err := os.ReadFile(*list)
	if err != nil {
		log.Fatal(err)
	}
	urls := make(chan string, *parallel)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: *parallel}}
	var loops sync.WaitGroup
	for range *parallel {
		loops.Go(func() {
			for url := range urls {
				if err := fetch(client, url, *size); err != nil {
					log.Fatal(err)
				}
			}
		})
	}
	for url := range strings.FieldsSeq(string(text)) {
		urls <- url
	}
	close(urls)
	loops.Wait()
}

func fetch(client *http.Client, url string, size int64) error {
	resp, err := client.Get(url)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	n, err := io.Copy(io.Discard, resp.Body)
	if err == nil && (resp.StatusCode != http.StatusOK || n != size) {
		err = fmt.Errorf("%s: %s, with %d bytes", url, resp.Status, n)
	}
	return err
}
