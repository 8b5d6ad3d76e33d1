package config

import (
	"fmt"
	"testing"
)

func lookup(name string) (string, bool) {
	value, ok := map[string]string{
		"A": "${B}", "EMPTY": "", "PASS": "p@ss:/#", "BOTH": "me:p@ss", "PROXY": "socks5://me:pw@proxy:1080", "BAD": "http://me:pw@proxy:port",
	}[name]
	return value, ok
}

func TestExpand(t *testing.T) {
	for template, text := range map[Template]string{"$A": "$A", "a${A}b${EMPTY}": "a${B}b", "$${A}": "${A}"} {
		want(t, string(template), must(template.Expand(lookup)), text)
	}
	_, err := Template("${PASS}${B}").Expand(lookup)
	want(t, "an unset variable", fmt.Sprint(err), "the environment variable B is not set")
	want(t, "variables", Template("${A}$${B}${C}").Variables(), []string{"A", "C"})
}

func TestProxies(t *testing.T) {
	c := mustParse(t, `
pools:
  p:
    proxies:
      - http://me:${PASS}@gate:3128
      - http://${BOTH}@gate:3128
      - ${PROXY}
      - ${BAD}
      - http://me:${UNSET}@other/
`)
	var got []string
	for _, p := range c.Pools["p"].Proxies {
		if u, err := p.Resolve(lookup); err != nil {
			got = append(got, err.Error())
		} else {
			password, _ := u.User.Password()
			got = append(got, fmt.Sprintln(p.Name, u.Scheme, u.User.Username(), password, u.Host))
		}
	}
	want(t, "proxies", got, []string{
		"p/gate:3128 http me p@ss:/# gate:3128\n",
		"p/gate:3128#2 http me p@ss gate:3128\n",
		"p/${PROXY} socks5 me pw proxy:1080\n",
		"proxy p/${BAD}: the proxy's URL is malformed: want one such as http://user:${PASS}@host:3128",
		"proxy p/other: the environment variable UNSET is not set",
	})
}
