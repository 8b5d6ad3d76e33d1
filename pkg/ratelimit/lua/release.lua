-- What a request tells the gate on its way out. These only count and tighten, so that the very
-- next request anywhere is stopped.

-- wait is what the server asked for, or 0 for the source's own pause.
local function pause(source, wait)
  local gate = 'heed:gate:' .. source
  local length = tonumber(wait) > 0 and tonumber(wait) or tonumber(redis.call('HGET', gate, 'bare_pause') or 0)
  if length > 0 then pause_until(gate, now + 1 + length) end
end

-- Frees a slot, once. A ticket stays running until it is reported. sign is as count_sign takes it.
local function release(running, name, sign, bytes, took)
  local gates = redis.call('HGET', running, name)
  if not gates or gates == '' then return end
  local source, groups = string.match(gates, '([^\n]*)(.*)')
  free_slot(groups)
  if is_visit(name) then
    redis.call('HDEL', running, name)
  else
    redis.call('HSET', running, name, '')
  end

  local gate = 'heed:gate:' .. source
  local busy, bandwidth, drained = unpack(redis.call('HMGET', gate, 'busy', 'bandwidth', 'drained'))
  if not bandwidth then return end
  if (tonumber(busy) or 0) > 0 then redis.call('HINCRBY', gate, 'busy', -1) end
  if bandwidth ~= '0' then
    local from = math.max(tonumber(drained) or 0, now - took)
    redis.call('HSET', gate, 'drained', string.format('%.3f', from + 1000 * bytes / bandwidth))
  end
  count_sign(gate, sign)
end

-- Ends a ticket that is running under this holder or, if unsent is set, one that is only
-- released. Any other report is a repeat or comes too late, and is dropped.
local function report(running, token, text, unsent)
  local source = redis.call('HGET', running, token)
  if source then
    if source ~= '' then free_slot(source) end
    redis.call('HDEL', running, token)
  elseif unsent == '' or redis.call('SREM', 'heed:released', token) == 0 then
    return
  end
  redis.call('RPUSH', 'heed:reports', text)
end
