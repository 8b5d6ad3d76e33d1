-- The gate: the one place where a request is allowed. It holds every limit of the source,
-- whatever was released.

-- Changes nothing. If the source has room, returns a function that counts the request; or else nil,
-- the cause, and when to come back. So several gates can be passed as one: check them all, and then
-- count in each.
local function check(source, retry, probe)
  local gate = gate_of(source)
  if not gate.gap then return nil, 'untuned' end
  local held = gate.hold ~= ''

  if gate.pause > now then return nil, 'pause', gate.pause end
  if gate.hold == 'operator' or (held and not probe) then return nil, 'hold' end
  local cause, due, testing = check_circuit(gate.circuit, gate.next_probe, gate.brake, probe)
  if cause then return nil, cause, due end
  if gate.busy >= ((held or testing) and 1 or gate.slots) then return nil, 'slots' end
  if gate.drained > now then return nil, 'bandwidth', gate.drained end

  local turn, budget
  if gate.volume > 0 then
    due = volume_due(source, gate.volume, gate.span)
    if due then return nil, 'volume', due end
  end
  if retry then
    budget, due = try_bucket('heed:budget:' .. source, gate.retry_gap, gate.reserve)
    if not budget then return nil, 'retry_budget', due end
  end
  turn, due = try_bucket('heed:pace:' .. source, gate.gap, gate.burst)
  if not turn then return nil, 'pace', due end

  return function()
    take(turn)
    if budget then take(budget) end
    if gate.volume > 0 then count_volume(source, gate.span) end
    gate.busy = gate.busy + 1
  end
end

local function has(flags, flag) return flags ~= '' and string.find(flags, flag, 1, true) end

-- flags: r for a retry, p for a probe. Returns nothing if the request may go, or else the cause and
-- when to come back.
local function acquire(name, source, flags)
  local count, cause, due = check(source, has(flags, 'r'), has(flags, 'p'))
  if not count then return cause, due end
  local groups, entry = gate_of(source).groups, source
  if groups ~= '' then
    local counts = {}
    for group in string.gmatch(groups, '%S+') do
      local count_group, group_cause, group_due = check(group)
      if count_group then
        counts[#counts + 1], entry = count_group, entry .. '\n' .. group
      elseif group_cause ~= 'untuned' then -- a group whose gate has gone limits nothing
        return group_cause, group_due
      end
    end
    for _, each in ipairs(counts) do each() end
  end
  count()
  running[name] = entry
end

-- The flag o offers limits for the source. Asking again for a visit that is running changes nothing.
local function acquire_visit(visit, source, flags, limits)
  if running[visit] then return end
  local in_doubt = redis.call('PTTL', 'heed:failover') -- a ticket need not ask: none is released meanwhile
  if in_doubt > 0 then return 'pause', now + in_doubt end
  if has(flags, 'o') then
    write_gates()
    offer_limits(source, limits)
  end
  return acquire(visit, source, flags)
end

-- A ticket passes once, and only while it is released. Asking again for one that is running changes nothing.
local function acquire_ticket(token, source, flags, expires)
  if not released[token] then
    if running[token] then return end
    return 'void'
  end
  if now > tonumber(expires) then return 'late' end
  local cause, due = acquire(token, source, flags)
  if cause then return cause, due end
  use_token(token)
end
