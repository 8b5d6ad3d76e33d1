-- One turn of the active scheduler: its orders go in, and the news comes out.
--
-- ARGV   time, the orders as JSON, then the tickets to release
-- reply  {time, 0} if the term is over, or else
--        {time, 1, reports, revoked tickets, roster, members if that changed, circuits that others moved}
local orders = cjson.decode(ARGV[2])

-- The tick counts this term's turns. If it is not what the scheduler expects, Redis has lost
-- writes, and nothing that the scheduler believes about it can be trusted.
local term, tick, last = unpack(redis.call('HMGET', 'heed:leader', 'term', 'tick', 'last'))
local repeated = orders.again and tonumber(tick) == orders.tick + 1
if term ~= orders.term or tonumber(tick) ~= orders.tick and not repeated then
  return {micros, 0}
end

local function news(revoked, circuits)
  local roster = tonumber(redis.call('GET', 'heed:roster')) or 0
  local members = roster ~= orders.roster and redis.call('HVALS', 'heed:members') or {}
  local reports = redis.call('LRANGE', 'heed:reports', orders.from, orders.from + orders.limit - 1)
  return {micros, 1, reports, revoked, roster, members, circuits}
end

-- These orders were carried out, and only the reply was lost.
if repeated then return news(unpack(cjson.decode(last))) end

even_if_full()
if orders.trim > 0 then redis.call('LTRIM', 'heed:reports', orders.trim, -1) end
redis.call('HSET', 'heed:leader', 'tick', orders.tick + 1)

if orders.keep then
  local needed = {}
  for _, key in ipairs(orders.keep) do needed[key] = true end
  for _, key in ipairs(redis.call('HKEYS', 'heed:documents')) do
    if not needed[key] then redis.call('HDEL', 'heed:documents', key) end
  end
end
if orders.jobs then redis.call('SET', 'heed:jobs', orders.jobs) end
for _, source in ipairs(orders.drop or {}) do drop(source) end
local circuits = {}
for _, t in ipairs(orders.tune or {}) do
  local position = tune(t)
  if position then
    circuits[#circuits + 1] = '{"source":' .. cjson.encode(t.source) .. ',"position":' .. position .. '}'
  end
end
for i = 3, #ARGV, 1000 do
  redis.call('SADD', 'heed:released', unpack(ARGV, i, math.min(i + 999, #ARGV)))
end

local revoked = {}
for _, token in ipairs(orders.revoke or {}) do
  if redis.call('SREM', 'heed:released', token) == 1 then revoked[#revoked + 1] = token end
end

for _, holder in ipairs(redis.call('ZRANGEBYSCORE', 'heed:leases', '-inf', now)) do
  local running = redis.call('HGETALL', 'heed:running:' .. holder)
  for i = 1, #running, 2 do
    if running[i + 1] ~= '' then free_slot(running[i + 1]) end
    if not is_visit(running[i]) then
      redis.call('RPUSH', 'heed:reports', '{"token":"' .. running[i] .. '","lost":true}')
    end
  end
  redis.call('DEL', 'heed:running:' .. holder)
  redis.call('ZREM', 'heed:leases', holder)
  redis.call('HDEL', 'heed:members', holder)
  redis.call('INCR', 'heed:roster')
end

redis.call('HSET', 'heed:leader', 'last', cjson.encode({revoked, circuits}))
return news(revoked, circuits)
