package bodies

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/heed/heed/internal/record/store"
)

// A Ref finds a stored body. The empty Ref is no body. Only this package looks inside one:
// it is "PATH SIZE" for a loose body, and "PATH SIZE PACK OFFSET" for a packed one.
type Ref string

// A Place is what a Ref says.
type Place struct {
	Path string // inside a delivery, with slashes; always under Folder or EvidenceFolder
	Size int64
	// Key names the object that holds the body from Offset on. It is empty for a loose body,
	// which is already at Path.
	Key    string
	Offset int64
}

func looseRef(b Body) Ref { return Ref(b.path() + " " + strconv.FormatInt(b.Size, 10)) }

// packedAt turns a loose Ref into that of the same body in a pack.
func (r Ref) packedAt(pack string, offset int64) Ref {
	return r + Ref(" "+pack+" "+strconv.FormatInt(offset, 10))
}

// PackFolder is where, among a job's objects, its bodies are.
const PackFolder = "packs"

func packKey(job, pack string) string { return "jobs/" + job + "/" + PackFolder + "/" + pack }

// Place says where a body of job is. It refuses a Ref that leads out of the job or the delivery.
func (r Ref) Place(job string) (Place, error) {
	p, ok := r.parse(job)
	if !ok {
		return Place{}, fmt.Errorf("invalid body reference %q", string(r))
	}
	return p, nil
}

func (r Ref) parse(job string) (p Place, ok bool) {
	fields := strings.Split(string(r), " ")
	if len(fields) != 2 && len(fields) != 4 {
		return p, false
	}
	p.Path = fields[0]
	inside := strings.HasPrefix(p.Path, Folder+"/") || strings.HasPrefix(p.Path, EvidenceFolder+"/")
	p.Size, ok = parseBytes(fields[1])
	if !ok || !inside || store.ValidKey(p.Path) != nil {
		return p, false
	}
	if len(fields) == 2 {
		return p, true
	}
	p.Key = packKey(job, fields[2])
	p.Offset, ok = parseBytes(fields[3])
	return p, ok && store.ValidKey(p.Key) == nil
}

// parseBytes reads a size or an offset, small enough that the two can be added.
func parseBytes(text string) (int64, bool) {
	n, err := strconv.ParseUint(text, 10, 62)
	return int64(n), err == nil
}
