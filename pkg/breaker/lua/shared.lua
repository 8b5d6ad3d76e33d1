-- One step of a Shared circuit.
--
-- KEYS   the source's gate
-- ARGV   the step, the call's id, and the step's own arguments
-- reply  {time, circuit, position, recent, the step's outcome, when to come back}
local gate, step, call = KEYS[1], ARGV[1], ARGV[2]
local LIFE = 86400000

local function read()
  local state, position, recent = unpack(redis.call('HMGET', gate, 'circuit', 'position', 'recent'))
  return state or '', position or '', recent or ''
end

-- Takes the probe's lease, or renews it, unless another call has it.
local function lease_probe(length)
  local holder, ends = unpack(redis.call('HMGET', gate, 'probe', 'probe_until'))
  if holder ~= call and (tonumber(ends) or 0) > now then return 'stopped' end
  redis.call('HSET', gate, 'probe', call, 'probe_until', now + length)
  return 'probe'
end

local steps = {read = function() end}

function steps.allow(length)
  local state, next_probe, brake = unpack(redis.call('HMGET', gate, 'circuit', 'next_probe', 'brake'))
  local cause, due, testing = check_circuit(state, tonumber(next_probe) or 0, tonumber(brake) or 0, is_open(state))
  if cause then return 'stopped', due end
  if testing then return lease_probe(tonumber(length)) end
end

function steps.renew(length)
  if redis.call('HGET', gate, 'probe') == call then return lease_probe(tonumber(length)) end
end

-- Compare and swap. The last writer is noted, in case its client sends the call again.
function steps.write(was_state, was_position, was_recent, state, position, next_probe, recent, moved)
  if redis.call('HGET', gate, 'writer') == call then return end
  local is_state, is_position, is_recent = read()
  if is_state ~= was_state or is_position ~= was_position or is_recent ~= was_recent then return 'changed' end
  put_circuit(gate, state, position, next_probe)
  redis.call('HSET', gate, 'recent', recent, 'writer', call)
  if moved == '1' then redis.call('HSET', gate, 'moved', 1) end
  if not is_open(state) and redis.call('HGET', gate, 'hold') == 'circuit_open' then redis.call('HSET', gate, 'hold', '') end
  if redis.call('PTTL', gate) < LIFE then redis.call('PEXPIRE', gate, LIFE) end
end

local outcome, due = steps[step](unpack(ARGV, 3))
local state, position, recent = read()
return {now, state, position, recent, outcome or '', due or 0}
