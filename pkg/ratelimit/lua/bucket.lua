-- Token buckets, by the generic cell rate algorithm (GCRA).
-- Runs redis_rate's script, joined in as redis_rate(redis, KEYS, ARGV), on our clock and the batch's
-- copies. Its write is held back, so that a request which one bucket refuses costs the other nothing.
local clock = {math.floor(micros / 1000000), micros % 1000000}
local write
local deferred = {
  replicate_commands = function() end,
  call = function(command, key, ...)
    if command == 'TIME' then return clock end
    if command == 'SET' then write = {key, ...} return end
    if command == 'GET' and taken[key] then return taken[key][2] end
    return redis.call(command, key, ...)
  end,
}

-- Returns the arguments of the SET that takes a token, or nil and the time when one is due.
local function try_bucket(key, gap, burst)
  write = nil
  local reply = redis_rate(deferred, {key}, {burst, 1, gap, 1})
  if reply[1] == 0 then
    return nil, now + math.ceil(tonumber(reply[3]) * 1000)
  end
  return write or {}
end

local function take(token)
  if token[1] then taken[token[1]] = token end
end
