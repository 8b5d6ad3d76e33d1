-- A source's circuit, in these fields of its gate's hash:
--
--   circuit      closed, open or half_open
--   next_probe   when a probe may go
--   position     the Snapshot, as JSON
--   recent       the latest results that programs have recorded
--   moved        set when such a program has moved it, until a scheduler has heard
--   probe, probe_until   whose probe is out, and when its lease ends
--   failures, refusals, brake   a fleet's workers count these; see count_sign

local BRAKE = 1000 -- long enough for a scheduler to read the reports and decide

local function is_open(state) return state == 'open' or state == 'half_open' end

-- Returns what stops a request and until when, or else nil, nil and whether it tests an open circuit.
local function check_circuit(state, next_probe, brake, probe)
  if is_open(state) then
    if not probe then return 'hold' end
    if next_probe > now then return 'hold', next_probe end
    return nil, nil, true
  end
  if brake > now and not probe then return 'brake', brake end
end

-- sign is 'well', 'failures', 'refusals' or ''. A run of failures or of refusals stops the source at
-- once and briefly, while the scheduler decides whether they were the source's.
local function count_sign(gate, sign)
  if sign == 'well' then
    redis.call('HDEL', gate, 'failures', 'refusals')
  elseif sign ~= '' then
    local most = tonumber(redis.call('HGET', gate, 'max_' .. sign) or 0)
    if redis.call('HINCRBY', gate, sign, 1) >= most then
      redis.call('HSET', gate, 'brake', now + BRAKE)
      redis.call('HDEL', gate, sign)
    end
  end
end

local function release_brake(gate)
  redis.call('HDEL', gate, 'brake', 'failures', 'refusals')
end

local function put_circuit(gate, state, position, next_probe)
  redis.call('HSET', gate, 'circuit', state, 'position', position, 'next_probe', next_probe)
end

-- Writes a scheduler's circuit, unless another program has moved it: that position is then returned.
local function sync_circuit(gate, state, position, next_probe)
  local stored, moved = unpack(redis.call('HMGET', gate, 'position', 'moved'))
  if moved then
    redis.call('HDEL', gate, 'moved')
    return stored
  end
  if stored and stored ~= position then redis.call('HDEL', gate, 'recent') end
  put_circuit(gate, state, position, next_probe)
end
