-- The gate: the one place where a request is allowed. It holds every limit of the source,
-- whatever was released.

-- Changes nothing. If the source has room, returns a function that counts the request, and the
-- source's groups; or else nil, the cause, and when to come back. So several gates can be passed
-- as one: check them all, and then count in each.
local function check(source, retry, probe)
  local gate = 'heed:gate:' .. source
  local gap, burst, slots, busy, pause, hold, drained, volume, span, retry_gap, reserve, groups =
    unpack(redis.call('HMGET', gate, 'gap', 'burst', 'slots', 'busy', 'pause', 'hold',
      'drained', 'volume', 'span', 'retry_gap', 'reserve', 'groups'))
  if not gap then return nil, 'untuned' end
  busy, volume, span = tonumber(busy) or 0, tonumber(volume), tonumber(span)
  pause, drained = tonumber(pause) or 0, tonumber(drained) or 0
  local held = hold and hold ~= ''

  if pause > now then return nil, 'pause', pause end
  if hold == 'operator' or (held and not probe) then return nil, 'hold' end
  local cause, due, testing = check_circuit(gate, probe)
  if cause then return nil, cause, due end
  if busy >= ((held or testing) and 1 or tonumber(slots)) then return nil, 'slots' end
  if drained > now then return nil, 'bandwidth', drained end

  local turn, budget
  if volume > 0 then
    due = volume_due(source, volume, span)
    if due then return nil, 'volume', due end
  end
  if retry then
    budget, due = try_bucket('heed:budget:' .. source, retry_gap, reserve)
    if not budget then return nil, 'retry_budget', due end
  end
  turn, due = try_bucket('heed:pace:' .. source, gap, burst)
  if not turn then return nil, 'pace', due end

  return function()
    take(turn)
    if budget then take(budget) end
    if volume > 0 then count_volume(source, span) end
    redis.call('HINCRBY', gate, 'busy', 1)
  end, groups or ''
end

local function has(flags, flag) return string.find(flags, flag, 1, true) end

-- flags: r for a retry, p for a probe. Returns nothing if the request may go, or else the cause and
-- when to come back.
local function acquire(running, name, source, flags)
  local count, groups, due = check(source, has(flags, 'r'), has(flags, 'p'))
  if not count then return groups, due end
  local counts, gates = {count}, source
  for group in string.gmatch(groups, '%S+') do
    local count_group, cause, group_due = check(group)
    if count_group then
      counts[#counts + 1], gates = count_group, gates .. '\n' .. group
    elseif cause ~= 'untuned' then -- a group whose gate has gone limits nothing
      return cause, group_due
    end
  end
  for _, each in ipairs(counts) do each() end
  redis.call('HSET', running, name, gates)
end

-- The flag o offers limits for the source. Asking again for a visit that is running changes nothing.
local function acquire_visit(running, visit, source, flags, limits)
  if redis.call('HEXISTS', running, visit) == 1 then return end
  if has(flags, 'o') then offer_limits(source, limits) end
  return acquire(running, visit, source, flags)
end

-- A ticket passes once, and only while it is released. Asking again for one that is running changes nothing.
local function acquire_ticket(running, token, source, flags, expires)
  if redis.call('SISMEMBER', 'heed:released', token) == 0 then
    if redis.call('HEXISTS', running, token) == 1 then return end
    return 'void'
  end
  if now > tonumber(expires) then return 'late' end
  local cause, due = acquire(running, token, source, flags)
  if cause then return cause, due end
  redis.call('SREM', 'heed:released', token)
end
