package delivery

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"mime"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/bodies"
)

// With the suffix that tells two apart, a name stays within every system's 255 bytes, and a path within macOS's 1,024.
const (
	maxName      = 150
	maxExtension = 16
	maxFolders   = 400 // bytes of a URL's path; deeper folders are left out
)

var (
	// deviceName matches what Windows reserves, with any extension.
	deviceName = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`)
	// bareFilename finds a name that mime refuses, such as one with spaces and no quotes.
	bareFilename = regexp.MustCompile(`(?i)\bfilename\s*=\s*(?:"([^"]*)|([^;]*))`)
)

// A namer gives each body the path bodies/HOST/PATH. Of several that want one path, the first in the
// journal has it, so a later delivery of the job gives the same paths.
type namer struct {
	isFolder map[uint64]bool // by the hash of each path in use, as a system that ignores case sees it
}

// name returns a path that no other body has. stored is the body's own path, for its extension.
func (n *namer) name(r *Result, stored string) string {
	if n.isFolder == nil {
		n.isFolder = map[uint64]bool{}
	}
	asked := parseOrEmpty(r.URL)
	segments := strings.Split(asked.EscapedPath(), "/")
	folder := n.enter(bodies.Folder, safeName(weburl.Host(asked)))
	for _, segment := range segments[:len(segments)-1] {
		if segment != "" && len(folder)+len(segment) < maxFolders {
			folder = n.enter(folder, safeName(weburl.Unescape(segment)))
		}
	}

	file := safeName(cmp.Or(fileName(r, asked), "index"+path.Ext(stored)))
	for n.taken(folder + "/" + file) {
		extension := extensionOf(file)
		file = strings.TrimSuffix(file, extension) + "-" + r.ID.String()[:8] + extension
	}
	n.isFolder[pathKey(folder+"/"+file)] = false
	return folder + "/" + file
}

// enter returns the path of a folder, which gives way to a file of its name.
func (n *namer) enter(parent, name string) string {
	folder := parent + "/" + name
	for n.taken(folder) && !n.isFolder[pathKey(folder)] {
		folder += "_"
	}
	n.isFolder[pathKey(folder)] = true
	return folder
}

func (n *namer) taken(name string) bool {
	_, taken := n.isFolder[pathKey(name)]
	return taken
}

func pathKey(name string) uint64 {
	sum := sha256.Sum256([]byte(strings.ToLower(strings.ToUpper(name))))
	return binary.BigEndian.Uint64(sum[:])
}

// fileName prefers the server's name to the URL's. A link such as /latest takes that of the file it redirects to.
func fileName(r *Result, asked *url.URL) string {
	if given := dispositionName(r.header.Get("Content-Disposition")); strings.Trim(given, ". ") != "" {
		return given
	}
	last := func(u *url.URL) string {
		_, name := path.Split(u.EscapedPath())
		return weburl.Unescape(name)
	}
	name, final := last(asked), last(parseOrEmpty(r.FinalURL))
	if path.Ext(name) == "" && path.Ext(final) != "" {
		return final
	}
	return name
}

// dispositionName leaves out any folders, as RFC 6266, 4.3 asks.
func dispositionName(header string) string {
	_, params, _ := mime.ParseMediaType(header) // it also reads filename*
	name := params["filename"]
	if match := bareFilename.FindStringSubmatch(header); name == "" && match != nil {
		name = match[1] + match[2]
	}
	return name[strings.LastIndexAny(name, `/\`)+1:]
}

// safeName makes a site's text into one name that Linux, macOS and Windows all take as it is.
func safeName(text string) string {
	name := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || r == unicode.ReplacementChar || strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, norm.NFC.String(text))
	if extension := extensionOf(name); len(name) > maxName {
		name = strings.ToValidUTF8(name[:maxName-len(extension)], "") + extension
	}
	name = strings.TrimRight(strings.TrimLeft(name, " "), ". ")
	if name == "" || name[0] == '.' || deviceName.MatchString(name) {
		name = "_" + name
	}
	return name
}

// extensionOf takes .tar.gz for one.
func extensionOf(name string) string {
	extension := path.Ext(name)
	if len(extension) > maxExtension {
		return ""
	}
	if strings.HasSuffix(name, ".tar"+extension) {
		return ".tar" + extension
	}
	return extension
}

func parseOrEmpty(raw string) *url.URL {
	if u, err := weburl.Parse(raw); err == nil {
		return u
	}
	return &url.URL{}
}

// hasDigest reports whether an earlier delivery brought this very body. A site's name for it does not show that.
func hasDigest(file, digest string) bool {
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	sum := sha256.New()
	return copyBody(sum, f) == nil && hex.EncodeToString(sum.Sum(nil)) == digest
}
