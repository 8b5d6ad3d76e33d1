-- What a worker tells the gate on its way out. These only count and tighten, so that the very
-- next request anywhere in the fleet is stopped; only the scheduler loosens.

local BRAKE = 1000 -- long enough for the scheduler to read the reports and decide

-- wait is what the server asked for, or 0 for the source's own pause.
local function pause(source, wait)
  local gate = 'heed:gate:' .. source
  local bare = redis.call('HGET', gate, 'bare_pause')
  if bare then
    pause_until(gate, now + 1 + (tonumber(wait) > 0 and tonumber(wait) or tonumber(bare)))
  end
end

-- Frees the ticket's slot, once. sign is 'well', 'failures', 'refusals' or ''.
local function leave(running, token, sign, bytes, took)
  local source = redis.call('HGET', running, token)
  if not source or source == '' then return end
  redis.call('HSET', running, token, '')

  local gate = 'heed:gate:' .. source
  local busy, bandwidth, drained, failures, refusals, max_failures, max_refusals = unpack(redis.call(
    'HMGET', gate, 'busy', 'bandwidth', 'drained', 'failures', 'refusals', 'max_failures', 'max_refusals'))
  if not bandwidth then return end
  if (tonumber(busy) or 0) > 0 then redis.call('HINCRBY', gate, 'busy', -1) end

  if bandwidth ~= '0' then
    local from = math.max(tonumber(drained) or 0, now - took)
    redis.call('HSET', gate, 'drained', string.format('%.3f', from + 1000 * bytes / bandwidth))
  end

  if sign == 'well' then
    if failures or refusals then redis.call('HDEL', gate, 'failures', 'refusals') end
  elseif sign ~= '' then
    local most = sign == 'failures' and max_failures or max_refusals
    if redis.call('HINCRBY', gate, sign, 1) >= tonumber(most) then
      redis.call('HSET', gate, 'brake', now + BRAKE)
      redis.call('HDEL', gate, sign)
    end
  end
end

-- Ends a ticket that is running under this holder or, if unsent is set, one that is only
-- released. Any other report is a repeat or comes too late, and is dropped.
local function report(running, token, text, unsent)
  local source = redis.call('HGET', running, token)
  if source then
    if source ~= '' then free_slot(source) end
    redis.call('HDEL', running, token)
  elseif unsent == '' or redis.call('SREM', 'heed:released', token) == 0 then
    return 'void'
  end
  redis.call('RPUSH', 'heed:reports', text)
end
