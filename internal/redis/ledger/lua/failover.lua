-- Notes which server has the ledger. If another had it before, nothing that was in flight can be trusted.
--
-- ARGV   time, the format that the caller reads, the server's run_id, how long visits must wait
-- reply  {time}
local format, last = unpack(redis.call('MGET', 'heed:format', 'heed:server'))
if last == ARGV[3] or format and format ~= ARGV[2] then
  return {micros}
end

even_if_full()
redis.call('SET', 'heed:server', ARGV[3])
if last then
  -- Tickets wait for a new term to settle. The leader stays the owner, and so can start that at once.
  redis.call('HDEL', 'heed:leader', 'term')
  redis.call('DEL', 'heed:released', 'heed:led')
  redis.call('SET', 'heed:failover', 1, 'PX', ARGV[4])
end
return {micros}
