-- Setting a source's limits and its pause.

local GATE_LIFE = 86400000

-- A gate that nobody sets again goes away, but not during its pause.
local function keep_gate(gate)
  local paused = math.max((tonumber(redis.call('HGET', gate, 'pause')) or 0) - now, 0)
  redis.call('PEXPIRE', gate, string.format('%.0f', GATE_LIFE + paused))
end

-- A pause only ever grows.
local function pause_until(gate, time)
  if time > (tonumber(redis.call('HGET', gate, 'pause')) or 0) then
    redis.call('HSET', gate, 'pause', time)
    keep_gate(gate)
  end
end

-- A bucket keeps the time of its next token. When the gap changes, that time moves with it:
-- otherwise a source would sit out its old gap after its pace rose.
local function regap(key, old, new)
  local due = old and old ~= new and tonumber(redis.call('GET', key))
  if due then
    local life = math.max(redis.call('PTTL', key), math.ceil(new * 1000))
    redis.call('SET', key, string.format('%.6f', due - old + new), 'PX', life)
  end
end

-- text is what Limits.ScriptArg gives.
local function set_limits(source, text)
  local gate, l = 'heed:gate:' .. source, cjson.decode(text)
  local gap, retry_gap = unpack(redis.call('HMGET', gate, 'gap', 'retry_gap'))
  regap('heed:pace:' .. source, gap, l.gap)
  regap('heed:budget:' .. source, retry_gap, l.retry_gap)
  redis.call('HSET', gate, 'gap', l.gap, 'burst', l.burst, 'slots', l.slots, 'bare_pause', l.bare_pause,
    'retry_gap', l.retry_gap, 'reserve', l.reserve, 'volume', l.volume, 'span', l.span, 'bandwidth', l.bandwidth)
  keep_gate(gate)
end

-- Gives a source limits for a program that has no scheduler. A fleet's come first: those that its
-- scheduler has set, as the field 'hold' shows, or else those of its config. own may be ''.
local function offer_limits(source, own)
  local gate = 'heed:gate:' .. source
  local scheduled, offered = unpack(redis.call('HMGET', gate, 'hold', 'offered'))
  if scheduled then return end
  local named, default = unpack(redis.call('HMGET', 'heed:limits', source, ''))
  local text = named or default or own
  if text == offered then
    keep_gate(gate)
  elseif text ~= '' then
    set_limits(source, text)
    redis.call('HSET', gate, 'offered', text)
  end
end
