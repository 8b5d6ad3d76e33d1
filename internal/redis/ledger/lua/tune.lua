-- The scheduler's side of a gate.

local GATE_LIFE = 86400000 -- a gate that no scheduler tunes again goes away

-- A bucket keeps the time of its next token. When the gap changes, that time moves with it:
-- otherwise a source would sit out its old gap after its pace rose.
local function regap(key, old, new)
  local due = old and old ~= new and tonumber(redis.call('GET', key))
  if due then
    local life = math.max(redis.call('PTTL', key), math.ceil(new * 1000))
    redis.call('SET', key, string.format('%.6f', due - old + new), 'PX', life)
  end
end

local function tune(t)
  local gate = 'heed:gate:' .. t.source
  local gap, retry_gap = unpack(redis.call('HMGET', gate, 'gap', 'retry_gap'))
  regap('heed:pace:' .. t.source, gap, t.gap)
  regap('heed:budget:' .. t.source, retry_gap, t.retry_gap)
  redis.call('HSET', gate, 'gap', t.gap, 'burst', t.burst, 'slots', t.slots, 'hold', t.hold,
    'circuit', t.circuit, 'bare_pause', t.bare_pause, 'retry_gap', t.retry_gap, 'reserve', t.reserve,
    'volume', t.volume, 'span', t.span, 'bandwidth', t.bandwidth,
    'max_failures', t.max_failures, 'max_refusals', t.max_refusals)
  redis.call('PEXPIRE', gate, GATE_LIFE)
  if t.pause then pause_until(gate, t.pause) end
  if t.hold ~= '' then redis.call('HDEL', gate, 'brake', 'failures', 'refusals') end

  -- What the scheduler remembers fills a volume budget only where the ledger has no count.
  local volume = 'heed:volume:' .. t.source
  if t.spent and redis.call('EXISTS', volume) == 0 then
    redis.call('HSET', volume, unpack(t.spent))
    redis.call('PEXPIRE', volume, 2 * t.span)
  end
end

local function drop(source)
  local gate = 'heed:gate:' .. source
  local busy, pause, drained = unpack(redis.call('HMGET', gate, 'busy', 'pause', 'drained'))
  if (tonumber(busy) or 0) == 0 and math.max(tonumber(pause) or 0, tonumber(drained) or 0) <= now then
    redis.call('DEL', gate)
  end
end
