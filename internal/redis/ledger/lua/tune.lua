-- The scheduler's side of a gate.

-- Returns the circuit's position if another program has moved it. The scheduler's is then not written.
local function tune(t)
  local gate = 'heed:gate:' .. t.source
  set_limits(t.source, t.limits)
  redis.call('HSET', gate, 'hold', t.hold, 'groups', t.groups, 'max_failures', t.max_failures, 'max_refusals', t.max_refusals)
  if t.pause then pause_until(gate, t.pause) end
  if t.hold ~= '' then release_brake(gate) end

  -- What the scheduler remembers fills a volume budget only where the ledger has no count.
  local volume = 'heed:volume:' .. t.source
  if t.spent and redis.call('EXISTS', volume) == 0 then
    redis.call('HSET', volume, unpack(t.spent))
    redis.call('PEXPIRE', volume, 2 * t.span)
  end
  return sync_circuit(gate, t.circuit, t.position, t.next_probe)
end

local function drop(source)
  local gate = 'heed:gate:' .. source
  local busy, pause, drained, circuit = unpack(redis.call('HMGET', gate, 'busy', 'pause', 'drained', 'circuit'))
  local waiting = math.max(tonumber(pause) or 0, tonumber(drained) or 0) > now
  if (tonumber(busy) or 0) == 0 and not waiting and not is_open(circuit) then
    redis.call('DEL', gate)
  end
end
