-- A call from a script costs Redis far more than the command itself, and a batch has many steps for
-- the same few keys. So it reads each key once, works on a copy, and writes the changes at its end.

-- A gate's fields that every request asks about. Only the slots in use are changed in the copy.
local gates = {}

local function gate_of(source)
  if gates[source] then return gates[source] end
  local key = 'heed:gate:' .. source
  local gap, burst, slots, busy, pause, hold, bandwidth, drained, volume, span, retry_gap, reserve, groups,
    circuit, next_probe, brake, failures, refusals = unpack(redis.call('HMGET', key,
    'gap', 'burst', 'slots', 'busy', 'pause', 'hold', 'bandwidth', 'drained', 'volume', 'span', 'retry_gap', 'reserve', 'groups',
    'circuit', 'next_probe', 'brake', 'failures', 'refusals'))
  busy = tonumber(busy) or 0
  gates[source] = {
    key = key, gap = tonumber(gap), burst = tonumber(burst), slots = tonumber(slots), busy = busy, busy_as_read = busy,
    pause = tonumber(pause) or 0, hold = hold or '', bandwidth = tonumber(bandwidth), drained = tonumber(drained) or 0,
    volume = tonumber(volume), span = tonumber(span), retry_gap = tonumber(retry_gap), reserve = tonumber(reserve),
    groups = groups or '', circuit = circuit, next_probe = tonumber(next_probe) or 0, brake = tonumber(brake) or 0,
    has_signs = failures or refusals,
  }
  return gates[source]
end

-- For each bucket that has given a token, the arguments of the SET that says so.
local taken = {}

-- Writes the gates and buckets, and forgets them. A step that changes either in Redis calls this first.
local function write_gates()
  for _, gate in pairs(gates) do
    if gate.busy ~= gate.busy_as_read then redis.call('HSET', gate.key, 'busy', gate.busy) end
  end
  for _, set in pairs(taken) do redis.call('SET', unpack(set)) end
  gates, taken = {}, {}
end

-- The tickets and visits that the batch names.
local running_key = 'heed:running:' .. ARGV[2]
local running, running_as_read = {}, {} -- name -> its entry in running_key, or false
local released = {}                     -- token -> whether it is in heed:released
local used, reports = {}, {}            -- to be taken from heed:released, and added to heed:reports

local function read_requests(names, tokens)
  if #names > 0 then
    for i, entry in ipairs(redis.call('HMGET', running_key, unpack(names))) do
      running[names[i]], running_as_read[names[i]] = entry, entry
    end
  end
  if #tokens > 0 then
    for i, member in ipairs(redis.call('SMISMEMBER', 'heed:released', unpack(tokens))) do
      released[tokens[i]] = member == 1
    end
  end
end

local function use_token(token)
  released[token] = false
  used[#used + 1] = token
end

local function write_requests()
  local set, ended = {}, {}
  for name, entry in pairs(running) do
    if entry and entry ~= running_as_read[name] then
      set[#set + 1] = name
      set[#set + 1] = entry
    elseif running_as_read[name] and not entry then
      ended[#ended + 1] = name
    end
  end
  if #set > 0 then redis.call('HSET', running_key, unpack(set)) end
  if #ended > 0 then redis.call('HDEL', running_key, unpack(ended)) end
  if #used > 0 then redis.call('SREM', 'heed:released', unpack(used)) end
  if #reports > 0 then redis.call('RPUSH', 'heed:reports', unpack(reports)) end
end
