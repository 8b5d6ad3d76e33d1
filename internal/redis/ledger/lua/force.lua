-- Runs one command that a term cannot start without, since only a term can drain a full Redis.
--
-- ARGV   time, the command and its arguments
-- reply  {time, the command's reply}
even_if_full()
return {micros, redis.call(unpack(ARGV, 2))}
