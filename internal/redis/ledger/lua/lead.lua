-- Starts a term, unless another scheduler has one. Every released ticket becomes void, so the
-- running tickets and the reports are all that is left of the term before.
--
-- ARGV   time, owner, term, address, the lease's length
-- reply  {time, 0, the leader's address} or {time, 1, running tickets, reports, 1 if a term has settled here}
local owner, address = unpack(redis.call('HMGET', 'heed:leader', 'owner', 'address'))
if owner and owner ~= ARGV[2] then
  return {micros, 0, address}
end
redis.call('DEL', 'heed:released')
redis.call('HSET', 'heed:leader', 'owner', ARGV[2], 'term', ARGV[3], 'address', ARGV[4], 'tick', 0)
redis.call('PEXPIRE', 'heed:leader', ARGV[5])

local running = {}
for _, holder in ipairs(redis.call('ZRANGE', 'heed:leases', 0, -1)) do
  for _, token in ipairs(redis.call('HKEYS', 'heed:running:' .. holder)) do
    if not is_visit(token) then running[#running + 1] = token end
  end
end
return {micros, 1, running, redis.call('LRANGE', 'heed:reports', 0, -1), redis.call('EXISTS', 'heed:led')}
