package fetch

// Cookies is a jar that can travel between workers as JSON.
type Cookies []Cookie

// A Cookie is one entry of a jar.
type Cookie struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Merge returns c with those of newer in place of its own.
func (c Cookies) Merge(newer Cookies) Cookies { return append(c[:len(c):len(c)], newer...) }

// CodeGuarded marks a request that the address guard stopped.
const CodeGuarded = "private_address"
