-- Replaces the limits of the fleet's config.
--
-- ARGV   time, then two for each source: its name and its limits
-- reply  {time}
redis.call('DEL', 'heed:limits')
for i = 2, #ARGV, 2 do redis.call('HSET', 'heed:limits', ARGV[i], ARGV[i + 1]) end
return {micros}
