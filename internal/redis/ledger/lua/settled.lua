-- Says that a term has waited for all that Redis may have forgotten, unless Redis has failed over since it began.
--
-- ARGV   time, term
-- reply  {time, 1 if the term was still ours}
if redis.call('HGET', 'heed:leader', 'term') ~= ARGV[2] then
  return {micros, 0}
end
even_if_full()
redis.call('SET', 'heed:led', 1)
return {micros, 1}
