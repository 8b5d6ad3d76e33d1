// Command healthcheck exits 0 if a URL answers 200, and 1 otherwise. It is the health check of
// heed's image, which has no shell and no curl.
package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"
)

const timeout = 3 * time.Second

func main() {
	if err := check(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "healthcheck:", err)
		os.Exit(1) // Docker reserves the other codes
	}
}

func check(args []string) error {
	if len(args) != 1 {
		return errors.New("want one URL, such as http://127.0.0.1:8080/readyz")
	}
	// A transport of its own uses no proxy, whatever the environment says.
	client := http.Client{Transport: &http.Transport{}, Timeout: timeout}
	response, err := client.Get(args[0])
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", args[0], response.Status)
	}
	return nil
}
