-- Renews a term, or ends it.
--
-- ARGV   time, term, the lease's length (0 ends it)
-- reply  {time, 1 if the term was still ours}
if redis.call('HGET', 'heed:leader', 'term') ~= ARGV[2] then
  return {micros, 0}
end
redis.call('PEXPIRE', 'heed:leader', ARGV[3])
return {micros, 1}
