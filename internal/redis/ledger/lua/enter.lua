-- The gate: the one place where a request is allowed. It holds every limit of the source,
-- whatever was released.

-- Returns nothing if the source has room, having counted the request; or else the cause, and
-- when to come back.
local function acquire(source, retry, probe)
  local gate = 'heed:gate:' .. source
  local gap, burst, slots, busy, pause, hold, brake, drained, volume, span, retry_gap, reserve =
    unpack(redis.call('HMGET', gate, 'gap', 'burst', 'slots', 'busy', 'pause', 'hold', 'brake',
      'drained', 'volume', 'span', 'retry_gap', 'reserve'))
  if not gap then return 'untuned' end
  busy, volume, span = tonumber(busy) or 0, tonumber(volume), tonumber(span)
  pause, brake, drained = tonumber(pause) or 0, tonumber(brake) or 0, tonumber(drained) or 0

  if pause > now then return 'pause', pause end
  if hold == 'operator' or (hold ~= '' and not probe) then return 'hold' end
  if brake > now and not probe then return 'brake', brake end
  if busy >= (hold ~= '' and 1 or tonumber(slots)) then return 'slots' end
  if drained > now then return 'bandwidth', drained end

  local turn, budget, due
  if volume > 0 then
    due = volume_due(source, volume, span)
    if due then return 'volume', due end
  end
  if retry then
    budget, due = try_bucket('heed:budget:' .. source, retry_gap, reserve)
    if not budget then return 'retry_budget', due end
  end
  turn, due = try_bucket('heed:pace:' .. source, gap, burst)
  if not turn then return 'pace', due end

  take(turn)
  if budget then take(budget) end
  if volume > 0 then count_volume(source, span) end
  redis.call('HINCRBY', gate, 'busy', 1)
end

-- flags: r for a retry, p for a probe. Asking again for a ticket that is running changes nothing.
local function enter(running, token, source, flags, expires)
  if redis.call('SISMEMBER', 'heed:released', token) == 0 then
    if redis.call('HEXISTS', running, token) == 1 then return end
    return 'void'
  end
  if now > tonumber(expires) then return 'late' end
  local cause, due = acquire(source, string.find(flags, 'r', 1, true), string.find(flags, 'p', 1, true))
  if cause then return cause, due end
  redis.call('SREM', 'heed:released', token)
  redis.call('HSET', running, token, source)
end
