-- Starts, renews or ends a worker's lease. One lease covers all of a worker's tickets.
--
-- ARGV   time, holder, 'join' or 'renew', its length (0 ends it), the member's description or ''
-- reply  {time, 1 if the lease holds, the tickets running under it}
local holder, mode, length, member = ARGV[2], ARGV[3], tonumber(ARGV[4]), ARGV[5]
if mode == 'renew' and not has_lease(holder) then
  return {micros, 0, {}}
end
local running = redis.call('HKEYS', 'heed:running:' .. holder)
if #running > 0 then even_if_full() end -- an idle worker drops out, which shows that the fleet has stalled
redis.call('ZADD', 'heed:leases', now + length, holder)
if member ~= '' and member ~= redis.call('HGET', 'heed:members', holder) then
  redis.call('HSET', 'heed:members', holder, member)
  redis.call('INCR', 'heed:roster')
end
return {micros, 1, running}
