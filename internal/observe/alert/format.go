package alert

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"

	"github.com/heed/heed/internal/config"
)

// The longest messages, in characters. Discord allows 2,000 and Google Chat 4,096, and Discord's escapes
// can double a text.
const (
	longestDiscord = 990
	longestChat    = 3000
)

type slackMessage struct {
	Text        string `json:"text"`
	Markdown    bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

type discordMessage struct {
	Content         string `json:"content"`
	AllowedMentions struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
	Flags int `json:"flags"`
}

// discordNoEmbeds is the flag that keeps Discord from fetching a message's links.
const discordNoEmbeds = 1 << 2

// A googleChatMessage has no other field, since Google Chat refuses one that it does not know.
type googleChatMessage struct {
	Text string `json:"text"`
}

// body is the alert as a webhook of that format takes it.
func (a Alert) body(format config.AlertFormat) ([]byte, error) {
	switch format {
	case config.FormatSlack:
		return json.Marshal(slackMessage{Text: strings.ReplaceAll(cut(a.Text, longestChat), "&", "&amp;")})
	case config.FormatDiscord:
		return json.Marshal(discordMessage{Content: escapeMarkdown(cut(a.Text, longestDiscord)), Flags: discordNoEmbeds})
	case config.FormatGoogleChat: // which has no escapes, and formats nothing in a block of code
		return json.Marshal(googleChatMessage{"```" + strings.ReplaceAll(cut(a.Text, longestChat), "`", "'") + "```"})
	}
	return json.Marshal(a)
}

func cut(text string, most int) string {
	if letters := []rune(text); len(letters) > most {
		return string(letters[:most-1]) + "…"
	}
	return text
}

var (
	angleBrackets = strings.NewReplacer("<", "‹", ">", "›")
	// broadcast finds the names that call everyone in a room.
	broadcast = regexp.MustCompile(`(?i)@(everyone|here|channel|all)\b`)
	// urlOrMarkup finds a URL, which Discord takes as it is, or a character that it would read as formatting.
	urlOrMarkup = regexp.MustCompile("https?://[^\\s\\[\\]()`\\\\]+|[\\\\*_~`|\\[\\]]")
)

// plain keeps a site's words on one line, and from becoming a link or a mention such as <!channel>.
func plain(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
	return broadcast.ReplaceAllString(angleBrackets.Replace(text), "@\u200b$1")
}

func escapeMarkdown(text string) string {
	return urlOrMarkup.ReplaceAllStringFunc(text, func(found string) string {
		if len(found) > 1 {
			return found
		}
		return `\` + found
	})
}
