//go:build !unix

package local

import (
	"errors"

	"github.com/heed/heed/internal/redis/redisconn"
)

func startServer() (redisconn.Target, func(), error) {
	return redisconn.Target{}, nil, errors.New("a private redis-server needs Unix")
}
