package simulation

import (
	"bufio"
	"bytes"
	"crypto/sha1" //nolint:gosec // Redis names scripts so
	"fmt"
	"strconv"
	"sync"

	luajson "github.com/alicebob/miniredis/v2/gopher-json"
	"github.com/alicebob/miniredis/v2/server"
	lua "github.com/yuin/gopher-lua"
)

// An interpreter stands in front of the embedded Redis, and runs all scripts in one Lua state, as Redis does.
// The embedded one makes a new state for each call, which would take most of the simulation's time.
type interpreter struct {
	redis *server.Server

	mu      sync.Mutex // held for a whole command or script
	state   *lua.LState
	scripts map[string]*lua.LFunction // by digest
	runID   int                       // names the server that it poses as

	// The scripts' own connection.
	peer    *server.Peer
	replies *bufio.Reader
}

func newInterpreter(redis *server.Server) *interpreter {
	var wire bytes.Buffer
	l := lua.NewState()
	in := &interpreter{
		redis: redis, state: l, scripts: map[string]*lua.LFunction{},
		peer: server.NewPeer(bufio.NewWriter(&wire)), replies: bufio.NewReader(&wire),
	}
	luajson.Preload(l)
	l.SetGlobal("redis", l.SetFuncs(l.NewTable(), map[string]lua.LGFunction{"call": in.call}))
	if err := l.DoString(`
		cjson, KEYS, ARGV = require("json"), {}, {}
		function redis.status_reply(text) return {ok = text} end
		function redis.error_reply(text) return {err = text} end
		function redis.replicate_commands() return true end
		local function refuse(_, name) error("a script uses the global " .. name) end
		setmetatable(_G, {__index = refuse, __newindex = refuse})
	`); err != nil {
		panic(err)
	}
	return in
}

// serve answers one command.
func (in *interpreter) serve(client *server.Peer, command string, args ...string) (served bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch command {
	case "EVAL":
		script, err := in.state.LoadString(args[0])
		if err != nil {
			panic(err)
		}
		in.scripts[fmt.Sprintf("%x", sha1.Sum([]byte(args[0])))] = script //nolint:gosec // as above
		in.run(client, script, args[1:])
	case "EVALSHA":
		if script := in.scripts[args[0]]; script != nil {
			in.run(client, script, args[1:])
		} else {
			client.WriteError("NOSCRIPT No matching script")
		}
	case "INFO":
		client.WriteBulk(fmt.Sprintf("# Server\r\nredis_mode:standalone\r\nrun_id:%d\r\n", in.runID))
	default:
		in.redis.Dispatch(client, append([]string{command}, args...))
	}
	return true
}

// run takes the number of keys, the keys, and the other arguments.
func (in *interpreter) run(client *server.Peer, script *lua.LFunction, args []string) {
	l := in.state
	keys, _ := strconv.Atoi(args[0])
	l.SetGlobal("KEYS", tableOf(l, args[1:1+keys]))
	l.SetGlobal("ARGV", tableOf(l, args[1+keys:]))
	if err := l.CallByParam(lua.P{Fn: script, NRet: 1, Protect: true}); err != nil {
		client.WriteError("ERR " + err.Error())
		return
	}
	writeReply(client, l.Get(-1))
	l.Pop(1)
}

// call is redis.call.
func (in *interpreter) call(l *lua.LState) int {
	args := make([]string, l.GetTop())
	for i := range args {
		args[i] = l.CheckString(i + 1)
	}
	in.redis.Dispatch(in.peer, args)
	in.peer.Flush()
	reply, err := server.ParseReply(in.replies)
	if err != nil {
		l.RaiseError("%v", err)
	}
	l.Push(luaValue(l, reply))
	return 1
}

func tableOf[T any](l *lua.LState, items []T) *lua.LTable {
	table := l.CreateTable(len(items), 0)
	for _, item := range items {
		table.Append(luaValue(l, item))
	}
	return table
}

func luaValue(l *lua.LState, reply any) lua.LValue {
	switch r := reply.(type) {
	case int:
		return lua.LNumber(r)
	case string:
		return lua.LString(r)
	case []any:
		return tableOf(l, r)
	case server.Simple:
		status := l.CreateTable(0, 1)
		status.RawSetString("ok", lua.LString(r))
		return status
	default:
		return lua.LFalse
	}
}

func writeReply(client *server.Peer, value lua.LValue) {
	switch v := value.(type) {
	case lua.LNumber:
		client.WriteInt(int(v))
	case lua.LString:
		client.WriteBulk(string(v))
	case *lua.LTable:
		writeTable(client, v)
	default:
		if value == lua.LTrue {
			client.WriteInt(1)
		} else {
			client.WriteNull()
		}
	}
}

func writeTable(client *server.Peer, table *lua.LTable) {
	if text := table.RawGetString("err"); text != lua.LNil {
		client.WriteError(text.String())
		return
	}
	if text := table.RawGetString("ok"); text != lua.LNil {
		client.WriteInline(text.String())
		return
	}
	length := 0 // a list ends at its first nil
	for table.RawGetInt(length+1) != lua.LNil {
		length++
	}
	client.WriteLen(length)
	for i := range length {
		writeReply(client, table.RawGetInt(i+1))
	}
}
