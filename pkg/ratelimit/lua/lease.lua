-- Starts, renews or ends a lease. One lease covers all the slots that a process holds.
--
-- ARGV   time, holder ('' to start one), its secret, its length (0 ends it), a worker's description or ''
-- reply  {time, the holder or '' if it has no lease, what is running under it}
local holder, secret, length, member = ARGV[2], ARGV[3], tonumber(ARGV[4]), ARGV[5]

-- Frees the slots of leases that have run out. A scheduler does this for its fleet, and what it
-- must hear of, a worker and its tickets, is left for it.
local function free_lapsed()
  for _, lapsed in ipairs(redis.call('ZRANGEBYSCORE', 'heed:leases', '-inf', now)) do
    local key = 'heed:running:' .. lapsed
    local running = redis.call('HGETALL', key)
    for i = 1, #running, 2 do
      free_slot(running[i + 1])
      if is_visit(running[i]) then
        redis.call('HDEL', key, running[i])
      else
        redis.call('HSET', key, running[i], '')
      end
    end
    if redis.call('EXISTS', key) + redis.call('HEXISTS', 'heed:members', lapsed) == 0 then
      redis.call('ZREM', 'heed:leases', lapsed)
    end
  end
end

if holder == '' then
  local format = redis.call('GET', 'heed:format')
  if format and format ~= '1' then
    return redis.error_reply('ERR Redis holds heed\'s keys in format ' .. format .. ', and this program reads 1; upgrade it')
  end
  -- The lowest free number: a worker's name is its queue's too, and Asynq keeps counters for each.
  local n = 1
  while redis.call('ZSCORE', 'heed:leases', tostring(n)) do n = n + 1 end
  holder = tostring(n)
  redis.call('HSET', 'heed:owners', holder, secret)
elseif not has_lease(holder, secret) then
  return {micros, '', {}}
end

local running = redis.call('HKEYS', 'heed:running:' .. holder)
if #running > 0 then even_if_full() end -- an idle worker drops out, which shows that the fleet has stalled
redis.call('ZADD', 'heed:leases', now + length, holder)
if member == '' then
  free_lapsed()
elseif member ~= redis.call('HGET', 'heed:members', holder) then
  redis.call('HSET', 'heed:members', holder, member)
  redis.call('INCR', 'heed:roster')
end
return {micros, holder, running}
