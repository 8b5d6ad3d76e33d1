-- Starts every script. ARGV[1] is the time in microseconds, or empty for Redis's own clock.
-- All other times are whole milliseconds.
--
--   heed:format            number  the version of these keys
--   heed:gate:SOURCE       hash    the source's limits, pause, hold, circuit, groups and slots in use; a group has one too
--   heed:pace:SOURCE, heed:budget:SOURCE    redis_rate's buckets
--   heed:volume:SOURCE     hash    end of a slice of time -> requests sent in it
--   heed:leases            zset    holder -> when its lease ends
--   heed:owners            hash    holder -> the secret of the lease that has that name
--   heed:running:HOLDER    hash    ticket or visit -> the source and the groups whose slots it has,
--                                  a line each, or '' once those are freed
--
-- Only a fleet has these:
--
--   heed:limits            hash    source, or '' for any other -> its limits by the fleet's config
--   heed:failover          flag    Redis has just failed over, and may not know of every slot in use
--   heed:members           hash    holder -> what a worker says of itself
--   heed:roster            number  changes whenever heed:members does
--   heed:released          set     tickets that may ask at the gate
--   heed:reports           list    reports that are not yet in the journal
local micros = tonumber(ARGV[1])
if not micros then
  local time = redis.call('TIME')
  micros = time[1] * 1000000 + time[2]
end
local now = math.floor(micros / 1000)

-- A Redis at its maxmemory judges a script by its first write, and never refuses a DEL. This is for
-- finishing what is under way; new work still stops, since Redis refuses Asynq.
local function even_if_full()
  redis.call('DEL', 'heed:nothing')
end

local function free_slot(gates)
  for name in string.gmatch(gates, '[^\n]+') do
    local gate = 'heed:gate:' .. name
    if (tonumber(redis.call('HGET', gate, 'busy')) or 0) > 0 then
      redis.call('HINCRBY', gate, 'busy', -1)
    end
  end
end

-- A visit is a request that no scheduler released. It holds a slot as a ticket does, and leaves no report.
local function is_visit(name)
  return string.sub(name, 1, 1) == '+'
end

-- A holder's name is used again once its lease is gone, so the name alone proves nothing.
local function has_lease(holder, secret)
  return (tonumber(redis.call('ZSCORE', 'heed:leases', holder)) or 0) > now
    and redis.call('HGET', 'heed:owners', holder) == secret
end
