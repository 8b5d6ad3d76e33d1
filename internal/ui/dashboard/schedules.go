package dashboard

import (
	"context"
	"time"

	"github.com/heed/heed/internal/wire/status"
)

// schedulesPatience keeps a store that is down from holding up the pages that would say so.
const schedulesPatience = time.Second

// schedules returns none if they cannot be read.
func (s *server) schedules(ctx context.Context) []status.Schedule {
	if s.Schedules == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, schedulesPatience)
	defer cancel()
	all, _ := s.Schedules(ctx, "", 0) // their keeper logs the error
	return all
}
