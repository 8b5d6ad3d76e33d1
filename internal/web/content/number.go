package content

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/width"
)

// Why a text gives no number. Each says what to change.
var (
	errNoNumber  = errors.New("it holds no number; if that is expected, pick the digits with regex")
	errSeveral   = errors.New("it holds more than one number: pick one with regex")
	errScaled    = errors.New("a word or a fraction after the digits changes their value: take the part that you want with regex")
	errSign      = errors.New("brackets or a dash after it may mean that it is negative: take the part that you want with regex")
	errGrouping  = errors.New("its digits are not grouped as a number's are")
	errAmbiguous = errors.New(`its mark could be a decimal or a thousands separator: set decimal to "." or ","`)
)

// maxNumberText is the length of the longest text that a number is looked for in.
const maxNumberText = 1 << 10

var numberSyntax = sync.OnceValue(func() (s struct{ figure, negative, debit, scaled, grouped *regexp.Regexp }) {
	// A space belongs to a figure only before three digits.
	s.figure = regexp.MustCompile(`\d+(?:[.,']\d+| \d{3})*`)
	// A minus sign stands before the figure or its currency, and is no hyphen in a word.
	s.negative = regexp.MustCompile(`(?:^|[^\pL\pN])-(?:[A-Z]{0,3}\p{Sc} ?)?$|^- \p{Sc}? ?$`)
	// Accounts write a negative amount as ($5.00), (1,200.00) or 12.50-. Shops mean other things by the same.
	s.debit = regexp.MustCompile(`^\((?:\p{Sc} ?[\d.,' ]+|[\d.,' ]+\p{Sc}|\d+(?:[.,' ]\d{3})+[.,]\d\d)\)$|\d[.,]\d+-(?: ?\p{Sc})?$`)
	s.scaled = regexp.MustCompile(`^(?:(?:[kKMB]|bn|mn)\b| (?:[kM]|bn)(?:$|[ \p{Sc}])| ?(?i:thousand|[mb]illi[oa]|mio\b|mrd\b|tsd\b|lakh|crore|тыс|млн|[万萬億亿千만¼½¾⅐-⅞]))`)
	// In threes, or in twos before the last three, as in India.
	s.grouped = regexp.MustCompile(`^(?:\d+|[1-9]\d{0,2}(?:_\d{3})+|[1-9]\d?(?:_\d\d)+_\d{3})$`)
	return s
})

// readNumber returns the one number in text, as JSON and with every digit. It
// asks for the decimal mark only if the figure could be read two ways.
func readNumber(text string, decimalMark func() string) (string, error) {
	if len(text) > maxNumberText {
		return "", errSeveral
	}
	syntax := numberSyntax()
	text = strings.TrimSpace(strings.Map(plainRune, width.Fold.String(text)))
	at := syntax.figure.FindAllStringIndex(text, 2)
	signed := strings.ContainsAny(text, "-(") // few are, and the patterns for a sign are slow
	switch {
	case len(at) == 0:
		return "", errNoNumber
	case len(at) > 1:
		return "", errSeveral
	case syntax.scaled.MatchString(text[at[0][1]:]):
		return "", errScaled
	case signed && syntax.debit.MatchString(text):
		return "", errSign
	}
	before, figure := text[:at[0][0]], text[at[0][0]:at[0][1]]
	// In "$.99" the point is a decimal mark, and in "Rs.99" it is not.
	if rest, pointed := strings.CutSuffix(before, "."); pointed && strings.TrimRightFunc(rest, endsWord) == rest {
		before, figure = rest, "0."+figure
	}
	whole, fraction, err := splitFigure(figure, decimalMark)
	if err != nil {
		return "", err
	}
	whole = separators.Replace(whole)
	if !syntax.grouped.MatchString(whole) {
		return "", errGrouping
	}
	number := cmp.Or(strings.TrimLeft(strings.ReplaceAll(whole, "_", ""), "0"), "0")
	if fraction != "" {
		number += "." + fraction
	}
	if signed && syntax.negative.MatchString(before) {
		number = "-" + number
	}
	return number, nil
}

var separators = strings.NewReplacer(".", "_", ",", "_", "'", "_", " ", "_")

func endsWord(r rune) bool { return unicode.IsLetter(r) || r == '.' }

// splitFigure cuts a figure at its decimal mark, if it has one.
func splitFigure(figure string, decimalMark func() string) (whole, fraction string, err error) {
	last := strings.LastIndexAny(figure, ".,")
	if last < 0 {
		return figure, "", nil
	}
	whole, mark, fraction := figure[:last], figure[last:last+1], figure[last+1:]
	switch {
	case strings.ContainsAny(fraction, " '"), strings.Contains(whole, mark) && strings.Trim(figure, "0123456789"+mark) != "":
		return "", "", errGrouping
	case strings.Contains(whole, mark):
		return figure, "", nil // a mark that is repeated separates thousands
	case len(fraction) != 3 || len(whole) > 3 || whole[0] == '0':
		return whole, fraction, nil
	}
	switch decimalMark() {
	case "":
		return "", "", errAmbiguous
	case mark:
		return whole, fraction, nil
	}
	return figure, "", nil
}

// plainRune gives the ASCII for the spaces, signs, separators and digits of other scripts.
func plainRune(r rune) rune {
	for _, zero := range [...]rune{'٠', '۰', '०'} {
		if zero <= r && r <= zero+9 {
			return '0' + r - zero
		}
	}
	switch {
	case unicode.IsSpace(r):
		return ' '
	case unicode.Is(unicode.Cf, r):
		return -1
	case r == '−', r == '–':
		return '-'
	case r == '’', r == '٬':
		return '\''
	case r == '٫':
		return '.'
	}
	return r
}

// decimalMarkOf returns the decimal mark of a language such as de or de-CH, or "" if it is unknown.
func decimalMarkOf(name string) string {
	tag, err := language.Parse(name)
	if base, confidence := tag.Base(); err != nil || confidence != language.Exact || base.String() == "zxx" || base.String() == "mul" {
		return ""
	}
	if strings.Contains(message.NewPrinter(tag).Sprintf("%.1f", 0.5), ",") {
		return ","
	}
	return "."
}
