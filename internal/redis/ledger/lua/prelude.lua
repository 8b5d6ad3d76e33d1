-- Starts every script. ARGV[1] is the time in microseconds, or empty for Redis's own clock.
-- All other times are whole milliseconds.
--
--   heed:format            number  the version of these keys
--   heed:documents         hash    key -> a config, or a job's rules
--   heed:led               flag    a term has begun since Redis was last empty
--   heed:leader            hash    the active scheduler: owner, term, address, tick
--   heed:leases            zset    holder -> when its lease ends
--   heed:members           hash    holder -> what it says of itself
--   heed:roster            number  changes whenever heed:members does
--   heed:released          set     tickets that may ask at the gate
--   heed:running:HOLDER    hash    ticket or visit -> the source whose slot it has, or '' once that is freed
--   heed:reports           list    reports that are not yet in the journal
--   heed:gate:SOURCE       hash    the source's limits, pause, hold and slots in use
--   heed:pace:SOURCE, heed:budget:SOURCE    redis_rate's buckets
--   heed:volume:SOURCE     hash    end of a slice of time -> requests sent in it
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

local function free_slot(source)
  local gate = 'heed:gate:' .. source
  if (tonumber(redis.call('HGET', gate, 'busy')) or 0) > 0 then
    redis.call('HINCRBY', gate, 'busy', -1)
  end
end

-- A pause only ever grows.
local function pause_until(gate, time)
  if time > (tonumber(redis.call('HGET', gate, 'pause')) or 0) then
    redis.call('HSET', gate, 'pause', time)
  end
end

-- A visit holds a slot as a ticket does, but the scheduler never hears of it.
local function is_visit(name)
  return string.sub(name, 1, 1) == '+'
end

local function has_lease(holder)
  return (tonumber(redis.call('ZSCORE', 'heed:leases', holder)) or 0) > now
end
