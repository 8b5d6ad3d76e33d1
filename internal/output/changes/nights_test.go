package changes

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/record/journal"
)

// A liveShop has categories, whose listings show five products to a page. Each product is both a
// row there and a page of its own, so that both kinds of record are compared.
type liveShop struct {
	*rand.Rand
	products map[int]*product
	made     int
}

type product struct{ price, category, slug int }

const categories, perPage = 3, 5

var rowShape = &journal.Shape{Key: productShape.Key, Rows: true, Fields: productShape.Fields}

func (s *liveShop) add() {
	s.made++
	s.products[s.made] = &product{price: 1 + s.IntN(100), category: s.IntN(categories)}
}

// trade changes the shop for a day. Products also move to other categories and URLs, which is no change.
func (s *liveShop) trade() {
	for _, n := range slices.Sorted(maps.Keys(s.products)) {
		switch p := s.products[n]; s.IntN(100) {
		case 0:
			delete(s.products, n)
		case 1, 2, 3, 4:
			p.price++
		case 5, 6:
			p.category = s.IntN(categories)
		case 7:
			p.slug++
		}
	}
	for range s.IntN(3) {
		s.add()
	}
}

// A weather is what goes wrong in one night. The zero value is nothing.
type weather struct {
	lostOneIn, cutOneIn int
	killedAfter         int // pages
	redesigned          bool
}

func (s *liveShop) weather() (w weather) {
	switch s.IntN(8) {
	case 0:
		w.lostOneIn = 1 // an outage
	case 1, 2:
		w.lostOneIn = 3 + s.IntN(20) // challenges
	case 3:
		w.cutOneIn = 4
	case 4:
		w.killedAfter = 1 + s.IntN(60)
	case 5:
		w.redesigned = true
	}
	return w
}

func (s *liveShop) crawl(w weather) (pages []*Page) {
	oneIn := func(n int) bool { return n > 0 && s.IntN(n) == 0 }
	fetch := func(p *Page) bool {
		switch pages = append(pages, p); {
		case w.killedAfter > 0 && len(pages) > w.killedAfter:
			p.lost(Untried)
		case oneIn(w.lostOneIn):
			p.lost([]Fate{Failed, Untried}[s.IntN(2)])
		}
		return p.Fate == Read
	}
	data := func(n int) string {
		if w.redesigned {
			return fmt.Sprintf(`{"sku":"s%d"}`, n)
		}
		return fmt.Sprintf(`{"sku":"s%d","price":%d}`, n, s.products[n].price)
	}
	if !fetch(page("", home)) {
		return pages
	}
	for category := range categories {
		members := slices.DeleteFunc(slices.Sorted(maps.Keys(s.products)), func(n int) bool { return s.products[n].category != category })
		parent := home
		for number := 0; number == 0 || number*perPage < len(members); number++ {
			shown := members[number*perPage : min(len(members), (number+1)*perPage)]
			listing := page(parent, fmt.Sprint(home, "/c/", category, "?page=", number)).with(rowShape)
			listing.Kind, listing.Trail.Page, listing.Unfinished, parent = "listing", number, oneIn(w.cutOneIn), listing.URL
			for _, n := range shown {
				listing.Records = append(listing.Records, []byte(data(n)))
			}
			if !fetch(listing) {
				break
			}
			for _, n := range shown {
				fetch(page(listing.URL, fmt.Sprint(home, "/p/", n, "-", s.products[n].slug)).with(productShape, data(n)))
			}
			if listing.Unfinished {
				break
			}
		}
	}
	s.Shuffle(len(pages), func(i, j int) { pages[i], pages[j] = pages[j], pages[i] })
	return pages
}

// prices is the shop's true state, by kind and key.
func (s *liveShop) prices() map[string]int64 {
	all := map[string]int64{}
	for n, p := range s.products {
		all[fmt.Sprint("listing s", n)], all[fmt.Sprint("product s", n)] = int64(p.price), int64(p.price)
	}
	return all
}

func TestThirtyNightsOfAChangingShop(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(10) {
		s := &liveShop{Rand: rand.New(rand.NewPCG(seed, 30)), products: map[int]*product{}}
		for range 50 {
			s.add()
		}
		r, mirror := &rig{T: t}, map[string]int64{} // a user's table, kept by the changes alone
		for night := range 30 {
			w := weather{}
			if night > 0 {
				w = s.weather()
			}
			if !w.redesigned { // a product that is first seen during a redesign has no price to keep
				s.trade()
			} else if !maps.Equal(mirror, s.prices()) {
				w.redesigned = false
			}
			truth, found := s.prices(), r.night(s.crawl(w)...)
			for _, c := range found.changes {
				name, price := c.Kind+" "+c.Key, gjson.GetBytes(c.Data, "price").Int()
				old, had := mirror[name]
				now, has := truth[name]
				isTrue := map[string]bool{
					New:     !had && has && price == now,
					Changed: had && has && price == now && old != now && string(c.Fields["price"].Old) == fmt.Sprint(old),
					Gone:    had && !has && price == old,
				}
				if !isTrue[c.Change] {
					t.Fatalf("seed %d, night %d, %+v: %s is %s with %s, but was %d and is %d", seed, night, w, name, c.Change, c.Data, old, now)
				}
				mirror[name] = price
				if c.Change == Gone {
					delete(mirror, name)
				}
				seen[c.Change]++
			}
			if w == (weather{}) && (!maps.Equal(mirror, truth) || found.Unverified > 0 || len(found.warnings) > 0) {
				t.Fatalf("seed %d, night %d was sound, but leaves %d records for %d: %s", seed, night, len(mirror), len(truth), found)
			}
			seen["unverified"] += found.Unverified
			seen["warnings"] += len(found.warnings)
		}
	}
	for _, what := range []string{New, Changed, Gone, "unverified", "warnings"} {
		if seen[what] == 0 {
			t.Errorf("no night had any %s", what)
		}
	}
}
